# Prints the table of docs/accuracy.md from accuracy.csv, and draws its figure.
#
#   Rscript tools/bench/accuracy_report.R
source("tools/bench/sbibm.R")
library(ggplot2)

scores <- read.csv("tools/bench/accuracy.csv")
ours <- aggregate(cbind(c2st, seconds) ~ method + n + task, scores, mean)
published <- read.csv(file.path(data_folder, "sbibm", "published_c2st.csv"))
counterparts <- list(npe = "NPE", auto = c("NPE", "NLE", "NRE"), nle = "NLE", tsnpe = "SNPE")
ours$published <- unlist(Map(function(method, n, task) {
  measured <- scores$observation[scores$method == method & scores$n == n & scores$task == task]
  is_alike <- published$algorithm %in% counterparts[[method]] & published$n_simulations == n &
    published$task == task & published$observation %in% measured
  min(tapply(published$c2st[is_alike], published$algorithm[is_alike], mean))
}, ours$method, ours$n, ours$task))
ours$task <- factor(ours$task, sbibm_names)
ours <- ours[order(ours$n != 1e4, ours$n, match(ours$method, names(counterparts)), ours$task), ]
ours$run <- paste0(
  ours$method, ", ", format(ours$n, big.mark = ",", scientific = FALSE, trim = TRUE)
)
ours$run <- factor(ours$run, unique(ours$run))
runs <- Filter(function(run) nrow(run) == length(sbibm_names), split(ours, ours$run))

#' Print a row of a Markdown table
#' @param ... Character vectors: its cells.
print_row <- function(...) {
  cat("|", paste(c(...), collapse = " | "), "|\n")
}
short_names <- c(
  "linear", "linear uniform", "mixture", "moons", "slcp", "distractors", "glm", "glm raw", "sir",
  "lotka"
)
print_row("Method, simulations", short_names, "Mean", "Published", "Seconds")
print_row(rep("---", length(short_names) + 4))
for (run in runs) {
  print_row(
    as.character(run$run[1]), sub("^0", "", sprintf("%.3f", run$c2st)),
    sprintf(c("**%.3f**", "%.3f"), c(mean(run$c2st), mean(run$published))),
    sprintf("%.0f to %.0f", min(run$seconds), max(run$seconds))
  )
}

figure <- ggplot(do.call(rbind, runs), aes(y = factor(task, rev(sbibm_names)))) +
  geom_segment(aes(x = published, xend = c2st, yend = after_stat(y)), colour = "grey75") +
  geom_point(aes(published, colour = "Published")) +
  geom_point(aes(c2st, colour = "neuralsbi")) +
  scale_colour_manual(NULL, values = c(Published = "#D55E00", neuralsbi = "#0072B2")) +
  facet_wrap("run", ncol = 3) +
  labs(x = "C2ST against the reference posterior (0.5 is perfect)", y = NULL) +
  theme_minimal() +
  theme(legend.position = "bottom", panel.grid.minor = element_blank())
ggsave(
  "docs/accuracy.png", figure, width = 9, height = 1 + 2.3 * ceiling(length(runs) / 3), dpi = 100,
  bg = "white"
)
