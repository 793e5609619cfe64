# Which files of R/ use which. docs/architecture.md describes the layers.
layers <- list(
  "utils", c("engine", "RcppExports.R"), "data", "prior", "sim", "train", "method",
  c("post", "draws", "stan"), "seq", c("diag", "plot"), c("compare", "multi"),
  c("neuralsbi", "zzz.R")
)

layer_of <- function(file) {
  rep(seq_along(layers), lengths(layers))[match(sub("-.*", "", file), unlist(layers))]
}

# A data frame with a row for each `name` that the file `from` uses and the file `to` defines.
source_links <- function(folder) {
  code <- lapply(rlang::set_names(list.files(folder, "\\.R$")), function(file) {
    Filter(function(line) rlang::is_call(line, "<-"), parse(file.path(folder, file)))
  })
  defined <- lapply(code, vapply, function(line) as.character(line[[2]]), "")
  home <- rlang::set_names(rep(names(defined), lengths(defined)), unlist(defined))
  links <- do.call(rbind, lapply(names(code), function(file) {
    used <- unlist(lapply(code[[file]], function(line) {
      codetools::findGlobals(rlang::new_function(NULL, line[[3]]))
    }))
    used <- intersect(used, names(home))
    data.frame(from = rep(file, length(used)), to = unname(home[used]), name = used)
  }))
  links[links$from != links$to, ]
}

# The sets of files that can each reach all the others.
source_circles <- function(links) {
  files <- union(links$from, links$to)
  reaches <- diag(length(files)) > 0
  dimnames(reaches) <- list(files, files)
  reaches[cbind(links$from, links$to)] <- TRUE
  for (doubling in seq_len(ceiling(log2(length(files))))) reaches <- reaches %*% reaches > 0
  unique(apply(reaches & t(reaches), 1, function(row) files[row], simplify = FALSE))
}
