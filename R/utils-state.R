# What the package remembers for the R session, such as caches. Nothing here affects a result.
the <- new.env(parent = emptyenv())
