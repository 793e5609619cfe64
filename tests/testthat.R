library(testthat)
library(neuralsbi)

test_check("neuralsbi")
