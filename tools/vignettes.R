# Runs each vignettes/<name>.Rmd.orig, and writes vignettes/<name>.Rmd with its output and figures,
# so that building the package runs no model. The name "readme" makes the README's figure.
# Run it from the top of the checkout, with the package and its Suggests installed.
#
#   Rscript tools/vignettes.R [name ...]
#
# Hidden `claims` chunks hold what the prose says of the results. If one fails, the vignette is left
# as it was, and its prose needs another look.

#' Knit one vignette, and replace its files only if all of it ran
#' @param name String: the vignette's name.
knit_vignette <- function(name) {
  folder <- normalizePath("vignettes")
  source <- file.path(folder, paste0(name, ".Rmd.orig"))
  output <- paste0(name, ".Rmd")
  setwd(tempdir())
  options(width = 90, cli.width = 90, cli.num_colors = 1, neuralsbi.parallel_hint = FALSE)
  knitr::opts_knit$set(root.dir = tempdir())
  knitr::opts_chunk$set(
    collapse = TRUE, comment = "#>", error = FALSE,
    fig.path = paste0("figures/", name, "/"), fig.cap = "", fig.width = 7, fig.height = 3, dpi = 96
  )
  ggplot2::theme_set(ggplot2::theme_minimal())
  knitr::knit(source, output, quiet = TRUE, envir = globalenv())

  note <- sprintf("<!-- Made by tools/vignettes.R from %s. Edit that file. -->", basename(source))
  lines <- readLines(output, encoding = "UTF-8")
  lines <- append(lines, c("", note), after = which(lines == "---")[2])
  writeLines(lines, file.path(folder, output), useBytes = TRUE)
  unlink(file.path(folder, "figures", name), recursive = TRUE)
  file.copy("figures", folder, recursive = TRUE)
}

#' Draw the posterior of the README's example beside its posterior predictive
draw_readme_figure <- function() {
  example <- new.env()
  source("inst/examples/boarding_school.R", local = example)
  post <- neuralsbi::posterior(example$fit, example$in_bed)
  predicted <- neuralsbi::posterior_predictive(post, example$simulator, 4000, seed = 1)
  bands <- apply(predicted, 2, quantile, c(0.05, 0.25, 0.75, 0.95))
  days <- seq_along(example$in_bed)

  dir.create("man/figures", showWarnings = FALSE)
  png("man/figures/boarding-school.png", width = 8, height = 3.2, units = "in", res = 110)
  on.exit(dev.off())
  par(mfrow = c(1, 2), mar = c(3.8, 4, 2, 1), mgp = c(2.6, 0.6, 0), las = 1, bty = "l", cex = 0.9)
  plot(
    neuralsbi::sample(post, 3000, seed = 1)[, c("beta", "gamma")],
    pch = 16, cex = 0.5, col = adjustcolor("#0072B2", 0.3), main = "Posterior",
    xlab = expression("Contact rate" ~ beta), ylab = expression("Recovery rate" ~ gamma)
  )
  plot(
    days, example$in_bed,
    type = "n", ylim = range(bands), main = "Posterior predictive",
    xlab = "Day", ylab = "Boys in bed"
  )
  shades <- c("#CCE3F0", "#80B8D8")
  for (i in 1:2) {
    polygon(c(days, rev(days)), c(bands[i, ], rev(bands[5 - i, ])), col = shades[i], border = NA)
  }
  points(days, example$in_bed, pch = 16)
  legend(
    "topright", c("Observed", "50%", "90%"),
    pch = c(16, 15, 15), pt.cex = c(1, 2, 2), col = c("black", rev(shades)), bty = "n"
  )
}

known <- c(sub("\\.Rmd\\.orig$", "", list.files("vignettes", "\\.Rmd\\.orig$")), "readme")
wanted <- commandArgs(trailingOnly = TRUE)
if (!all(wanted %in% known)) stop("The names are: ", toString(known), ".", call. = FALSE)

# Each has its own R process, so that it sees only the packages that it attaches.
for (name in if (length(wanted) > 0) wanted else known) {
  message("Making ", name)
  if (name == "readme") {
    callr::r(draw_readme_figure, user_profile = TRUE)
  } else {
    callr::r(knit_vignette, list(name), user_profile = TRUE)
  }
}
