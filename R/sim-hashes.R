# Each chunk of a checkpoint holds hashes of its simulator, which tell a resuming call whether the
# simulator has changed.

#' Hashes of a simulator's code, and of each variable that it reads directly or through helpers
#'
#' What is part of a package is left out, and so is what the code itself changes.
#' @param simulator Function.
#' @param sim_args Named list, whose functions may read variables too.
#' @return A named character vector. The simulator's own code is under `.code`.
#' @noRd
simulator_hashes <- function(simulator, sim_args) {
  find_code <- code_finder()
  queue <- find_code(c(list(simulator), sim_args))
  seen <- character()
  hashes <- c(.code = cli::hash_md5(code_text(simulator)))
  state <- character()
  while (length(queue) > 0) {
    f <- queue[[1]]
    queue <- queue[-1]
    if (is.primitive(f) || is_package_env(environment(f))) next
    for (variable in outer_variables(f)) {
      if (variable$is_state) state <- c(state, variable$name)
      place <- paste(format.default(variable$home), variable$name)
      if (variable$is_state || is_package_env(variable$home) || place %in% seen) next
      seen <- c(seen, place)
      hashes <- c(hashes, rlang::set_names(value_hash(variable$value), variable$name))
      queue <- c(queue, find_code(variable$value))
    }
  }
  hashes <- hashes[!names(hashes) %in% state]
  rlang::set_names(hashes, make.unique(names(hashes)))
}

#' A hash of a variable's value that is the same in any process that runs the same script
#' @param value Any object.
#' @noRd
value_hash <- function(value) {
  is_clock_reading <- inherits(value, "POSIXct") && isTRUE(unclass(value) %% 1 != 0)
  if (is_clock_reading || inherits(value, c("connection", "proc_time"))) value <- class(value)
  # Matches the random parts of a temporary file's name, which differ in every process.
  temporary <- paste0(basename(tempdir()), "([/\\\\]+[^/\\\\ ]*[0-9a-f]{6})?")
  # Fresh vectors, because R serialises flags that tell how a vector was made.
  plain <- function(value) {
    if (is.list(value)) {
      return(lapply(value, plain))
    }
    if (is.character(value)) value <- gsub(temporary, "", enc2utf8(value), useBytes = TRUE)
    if (is.null(value)) "NULL" else value[seq_along(value)]
  }
  # A function's variables are hashed under their own names.
  content <- if (is.function(value)) code_text(value) else plain(fingerprint(value))
  bytes <- serialize(content, NULL, version = 2)
  bytes[1:14] <- as.raw(0) # the header, which has R's version
  cli::hash_raw_md5(bytes)
}
