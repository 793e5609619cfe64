# Installs neuralsbi from this checkout, after any packages that are missing or too old.
# With --suggests, that includes the packages for the tests. Run it from the top of the checkout.

fields <- c("Imports", "LinkingTo", if ("--suggests" %in% commandArgs()) "Suggests")
needed <- tools::package_dependencies(
  "neuralsbi",
  db = read.dcf("DESCRIPTION", c("Package", fields)), which = fields
)[[1]]

# A first installation has no personal library yet.
if (file.access(.libPaths()[1], 2) != 0) {
  personal <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1]
  dir.create(personal, showWarnings = FALSE, recursive = TRUE)
  .libPaths(personal)
}
if (identical(unname(getOption("repos")["CRAN"]), "@CRAN@")) {
  options(repos = "https://cloud.r-project.org")
}
Sys.setenv(MAKEFLAGS = Sys.getenv("MAKEFLAGS", paste0("-j", min(4, parallel::detectCores()))))

# Stan takes long to build, and only the tests that CMDSTAN turns on need it.
if (!nzchar(Sys.getenv("CMDSTAN"))) {
  needed <- setdiff(needed, c("BH", "brms", "rstan", "rstantools"))
}
needed <- setdiff(needed, c("abc.data", "knitr", "rmarkdown")) # only the vignettes need them

#' Whether a package is installed, in a version that DESCRIPTION allows
#' @param name String.
is_installed <- function(name) {
  listed <- toString(read.dcf("DESCRIPTION", fields))
  least <- regmatches(listed, regexec(paste0("\\b", name, " \\(>= ([0-9.]+)"), listed))[[1]][2]
  nzchar(system.file(package = name)) && (is.na(least) || packageVersion(name) >= least)
}
missing <- Filter(Negate(is_installed), needed)
if (length(missing) > 0) install.packages(missing)

# Only `R CMD build` would make the vignettes, and it compiles the package a second time.
if (requireNamespace("rmarkdown", quietly = TRUE) && rmarkdown::pandoc_available()) {
  dir.create("inst/doc", showWarnings = FALSE)
  try(for (source in Sys.glob("vignettes/*.Rmd")) {
    page <- rmarkdown::render(source, quiet = TRUE, envir = new.env())
    file.copy(c(source, page), "inst/doc")
    unlink(page)
  })
}
tryCatch(
  install.packages(".", repos = NULL, type = "source", INSTALL_opts = c("--preclean", "--clean")),
  warning = stop, finally = unlink("inst/doc", recursive = TRUE)
)
