# A sealed file is an uncompressed RDS file followed by a checksum of its bytes. `readRDS()` stops
# at the end of the object, so it reads such a file as any other.

seal_tag <- "neuralsbi-md5:"
seal_size <- nchar(seal_tag) + 32L

#' The seal of a file's first bytes: the MD5 sum of the MD5 sums of its blocks of 16 MiB
#' @param path String.
#' @param size Number of bytes.
#' @return A raw vector of length `seal_size`.
#' @noRd
seal_of <- function(path, size) {
  connection <- file(path, "rb", raw = TRUE)
  on.exit(close(connection))
  blocks <- diff(unique(c(seq(0, size, by = 2^24), size)))
  sums <- vapply(blocks, function(n) cli::hash_raw_md5(readBin(connection, "raw", n)), "")
  charToRaw(paste0(seal_tag, cli::hash_md5(paste(sums, collapse = ""))))
}

#' Append its seal to a file
#' @param path String.
#' @noRd
seal_file <- function(path) {
  seal <- seal_of(path, file.size(path))
  connection <- file(path, "ab")
  on.exit(close(connection))
  writeBin(seal, connection)
}

#' Whether an RDS file of a list is `"sealed"` and whole, `"unsealed"`, or `"damaged"`
#'
#' Nothing is unserialised, so damage cannot crash R or make it allocate wildly. A file whose seal
#' is spoilt does not pass as unsealed: a named list that R wrote uncompressed ends with the bytes
#' 0, 0, 0, 254, which close its attributes, and a seal never does.
#' @param path String.
#' @noRd
seal_state <- function(path) {
  connection <- file(path, "rb", raw = TRUE)
  on.exit(close(connection))
  size <- file.size(path) - seal_size
  if (size <= 0) {
    return("unsealed")
  }
  is_uncompressed <- identical(readBin(connection, "raw", 2), charToRaw("X\n"))
  seek(connection, size)
  end <- readBin(connection, "raw", seal_size)
  if (identical(end[seq_len(nchar(seal_tag))], charToRaw(seal_tag))) {
    return(if (identical(end, seal_of(path, size))) "sealed" else "damaged")
  }
  ends_as_list <- identical(utils::tail(end, 4), as.raw(c(0, 0, 0, 254)))
  if (is_uncompressed && !ends_as_list) "damaged" else "unsealed"
}
