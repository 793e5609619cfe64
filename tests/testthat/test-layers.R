sources <- test_path("..", "..", "R")
skip_if_not(file.exists(file.path(sources, "RcppExports.R")), "the sources are not here")
links <- source_links(sources)
in_words <- function(rows) sprintf("%s uses %s of %s", links$from, links$name, links$to)[rows]

test_that("every file is in a layer, and uses only its own and earlier ones", {
  files <- list.files(sources)
  expect_identical(files[is.na(layer_of(files))], character())
  expect_identical(in_words(layer_of(links$from) < layer_of(links$to)), character())
})

test_that("only the engine's layer calls C++", {
  calls_cpp <- links$to == "RcppExports.R"
  expect_gt(sum(calls_cpp), 10)
  expect_identical(in_words(calls_cpp & !startsWith(links$from, "engine-")), character())
})

test_that("no circle of calls spans more than five files", {
  expect_identical(Filter(function(files) length(files) > 5, source_circles(links)), list())
  ring <- data.frame(from = letters[1:7], to = letters[c(2:6, 1, 1)])
  expect_identical(lengths(source_circles(ring)), c(6L, 1L))
})

test_that("every test file is named after a file of R/", {
  tests <- setdiff(list.files(test_path(), "^test-"), "test-layers.R")
  stems <- paste0("test-", sub("\\.R$", "", list.files(sources)))
  is_named <- vapply(tests, function(test) any(startsWith(test, stems)), logical(1))
  expect_identical(tests[!is_named], character())
})
