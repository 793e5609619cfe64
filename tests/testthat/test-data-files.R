local_test_seed(0)

runs <- c("a,b,u,v", "0.5,-1,1200.5,2", "-0.25,0,3,4", "1,0.5,,", "0,1.5,5,-6")
clean <- new_simulations(
  cbind(a = c(0.5, -0.25, 1, 0), b = c(-1, 0, 0.5, 1.5)),
  cbind(u = c(1200.5, 3, NA, 5), v = c(2, 4, NA, -6))
)

base_csv <- function(lines) read.csv(text = lines)
base_csv2 <- function(lines) read.csv2(text = lines)
tidy_csv <- function(lines) {
  suppressMessages(readr::read_csv(I(paste0(lines, "\n", collapse = "")), show_col_types = FALSE))
}
read_runs <- function(table, ..., prior = named_prior) {
  suppressMessages(read_tables(list(theta = table, x = table[-(1:2)]), prior, ...))
}
observe <- function(table) posterior(named_fit, table)$x_obs

test_that("a spreadsheet's ways of saving simulations give the clean result", {
  forms <- list(
    runs, paste0(runs, ","), c(runs, ",,,", ",,,"), append(runs, "  ", 2), gsub(",", ", ", runs),
    c("A ,B,u,v", runs[-1]), c("\ufeffa,b,u,v", runs[-1])
  )
  for (lines in forms) {
    for (read in list(base_csv, tidy_csv)) {
      expect_equal(read_runs(read(lines)), clean, ignore_attr = TRUE)
    }
  }
  expect_identical(read_runs(base_csv2(chartr(",.", ";,", runs))), clean)
  expect_warning(read_runs(base_csv(runs), warns = TRUE), "1 of 4.*row 3, column `u` of `x`")
})

test_that("a cell that is not a number is named, with its cause", {
  causes <- c(
    "1,200.5" = "thousands separator", "1 200.5" = "thousands separator", "1,5" = "decimal mark",
    "1,200" = "decimal mark or a thousands", "(6)" = "minus sign",
    "#DIV/0!" = "spreadsheet's error", "n/a" = "missing value", "6%" = "percentage",
    "6 kg" = "unit"
  )
  causes["\u22126"] <- "minus sign"
  for (cell in names(causes)) {
    table <- base_csv(c(runs[-5], sprintf('0,1.5,5,"%s"', cell)))
    expect_input_error(read_runs(table), paste0("`v` of `x`.*row 4 .*", causes[[cell]]))
  }
})

test_that("a file of another layout is an error that gives the cause", {
  for (read in list(base_csv, tidy_csv)) {
    expect_input_error(read_runs(read(append(runs, "-,-,kg,s", 1))), "`a`.*units")
    expect_input_error(observe(read(c("Report,", "u,v", "1,2"))), "`Report`.*title")
    expect_input_error(observe(read(c("u\tv", "1\t2"))), "separator")
    expect_input_error(observe(read(c("u,v", "1,2", ","))), "row 2.*whole row is empty")
    expect_input_error(read_runs(read(paste0(runs, c(",w", rep(",", 4))))), "`w`.*column is empty")
  }
  expect_input_error(observe(base_csv2(c("u;v", "1.5;2"))), "`u`.*decimal mark is a point")
  expect_input_error(observe(base_csv2(c("u,v", "1.5,2"))), "separator is a comma")
  expect_input_error(observe(base_csv(c("u;v", "1;2,5"))), "`u.v`.*read.csv2")
})

test_that("numbers that a reader may have got wrong are pointed out", {
  expect_message(as_table(tidy_csv(c("u,v", '"1,5","2,5"')), "x"), "`u` and `v` for thousands")
  expect_message(as_table(base_csv(c("y", "1,5")), "x"), "`y`.*decimal commas")
  expect_message(as_table(base_csv(runs[c(2, 3)]), "x"), "no header")
  expect_silent(as_table(data.frame(matrix(1:4, 2)), "x"))
})
