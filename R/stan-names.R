# The words that Stan or its C++ reserve, the functions that older versions let no variable hide and
# that a parameter might be called, and the names that our programs use.
stan_reserved <- c(
  "and", "array", "auto", "bool", "break", "case", "catch", "char", "class", "complex", "const",
  "continue", "data", "default", "delete", "do", "double", "else", "enum", "export", "extern",
  "false", "float", "for", "friend", "functions", "generated", "goto", "if", "in", "inline", "int",
  "jacobian", "long", "lower", "matrix", "model", "multiplier", "namespace", "new", "not", "offset",
  "operator", "or", "ordered", "parameters", "print", "private", "profile", "protected", "public",
  "quantities", "real", "register", "reject", "repeat", "return", "row_vector", "short", "signed",
  "simplex", "static", "struct", "switch", "target", "template", "then", "this", "throw",
  "transformed", "true", "try", "tuple", "typedef", "union", "unsigned", "until", "upper", "using",
  "var", "vector", "virtual", "void", "volatile", "while",
  "abs", "block", "choose", "col", "cols", "distance", "e", "exp", "floor", "head", "inv",
  "inverse", "log", "logit", "max", "mean", "min", "Phi", "pi", "pow", "prod", "rank", "round",
  "row", "rows", "sd", "segment", "size", "square", "step", "sum", "tail", "trace", "variance",
  "log_lik", "N", "x"
)

#' Any names as distinct Stan identifiers, which keep their letters, digits and underscores
#' @param names Character vector.
#' @noRd
stan_names <- function(names) {
  names <- gsub("[^A-Za-z0-9_]", "_", iconv(enc2utf8(names), "UTF-8", "ASCII", "_"), perl = TRUE)
  # A name may not end in two underscores, or as a function of a special kind does.
  names <- sub("_+$", "", sub("^([^A-Za-z]|nsbi_|$)", "v\\1", names, perl = TRUE))
  is_taken <- names %in% stan_reserved | grepl("_(lpdf|lpmf|lcdf|lccdf|lp|rng)$", names)
  make.unique(paste0(names, ifelse(is_taken, "_", "")), sep = "_")
}
