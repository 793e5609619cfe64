# Messages are cli templates, in which braces are evaluated. So users' text is never pasted into
# one, but named in it, as in "{path}".

#' Signal a classed error, reported from the function that the user called
#' @param message Character vector: a cli template.
#' @param class Character vector: classes to put before `nsbi_error`.
#' @param ... Fields of the condition.
#' @param env Environment in which the template is evaluated.
#' @noRd
abort <- function(message, class = "nsbi_input_error", ..., env = parent.frame()) {
  cli::cli_abort(message, class = c(class, "nsbi_error"), ..., call = entry_call(), .envir = env)
}

#' Signal a classed warning
#' @param message Character vector: a cli template.
#' @param class String: the class to put before `nsbi_warning`.
#' @inheritParams abort
#' @noRd
warn <- function(message, class, ..., env = parent.frame()) {
  cli::cli_warn(message, class = c(class, "nsbi_warning"), ..., .envir = env)
}

#' Signal a classed message
#' @param message Character vector: a cli template.
#' @param env Environment in which the template is evaluated.
#' @param class String or `NULL`: the class to put before `nsbi_message`.
#' @noRd
inform <- function(message, env = parent.frame(), class = NULL) {
  cli::cli_inform(message, class = c(class, "nsbi_message"), .envir = env)
}

#' The outermost call into the package among the callers of the current function
#' @noRd
entry_call <- function() {
  parents <- sys.parents()
  frame <- sys.nframe()
  call <- NULL
  while (frame > 0) {
    if (identical(environment(sys.function(frame)), topenv())) call <- sys.call(frame)
    frame <- if (parents[frame] < frame) parents[frame] else 0
  }
  call
}

#' A value in a few words, such as "a list of length 3", for an error message
#' @param value Any object.
#' @noRd
describe <- function(value) {
  if (is.null(value)) {
    "NULL"
  } else if (is.function(value)) {
    "a function"
  } else if (is.object(value) || is.environment(value)) {
    paste("an object of class", class(value)[1])
  } else if (length(dim(value)) > 1) {
    paste("a", paste(dim(value), collapse = " x "), mode(value), class(value)[1])
  } else if (is.atomic(value) && length(value) %in% 1:4) {
    strtrim(deparse1(unname(value), control = NULL), 60)
  } else {
    paste("a", if (is.list(value)) "list" else paste(mode(value), "vector"), "of length",
          length(value))
  }
}

#' Names of columns for a message, or their numbers where they have none
#' @param names Character vector or `NULL`.
#' @param columns Integer vector of positions.
#' @noRd
column_labels <- function(names, columns) {
  labels <- if (is.null(names)) character(length(columns)) else names[columns]
  ifelse(is.na(labels) | labels == "", as.character(columns), paste0("`", labels, "`"))
}

#' A count with thousands separators
#' @param n Number.
#' @noRd
big <- function(n) {
  format(n, big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE)
}
