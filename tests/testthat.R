# callr and forked workers both listen for child processes.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")

library(testthat)
library(neuralsbi)

test_check("neuralsbi")
