# State of the R session. Nothing here affects a result.
the <- new.env(parent = emptyenv())
