# A checkpoint is a folder. Its manifest records which call made it, and its other files hold
# finished runs.
# docs/checkpoints.md gives the format.

checkpoint_version <- 3L
# The folders within one.
added_folder <- "added"
mailbox_prefix <- "neuralsbi-work-"

#' Like `with_seed()`, but first start a checkpoint, or refuse one that another call made
#'
#' A checkpoint remembers the generator's state at its start. Without a `seed`, `code` runs from
#' that state, so that a new R process draws the same parameters and can resume.
#' @param checkpoint,seed The arguments' values, of any type.
#' @param prior A prior.
#' @param sim_args Named list.
#' @param code An expression.
#' @param identity Named list of any further arguments that a resuming call must share.
#' @noRd
with_checkpoint <- function(checkpoint, seed, prior, sim_args, code, identity = list()) {
  if (is.null(checkpoint)) {
    return(with_seed(seed, code))
  }
  ensure_path(checkpoint, "checkpoint", "one folder name")
  with_seed(seed, {
    manifest <- list(
      format_version = checkpoint_version, state = random_state(),
      prior = prior_fingerprint(prior), sim_args = fingerprints(sim_args),
      identity = fingerprints(identity)
    )
    stored <- open_checkpoint(checkpoint, manifest)
    ensure_same_call(checkpoint, stored, manifest, has_seed = !is.null(seed))
    if (identical(stored$state, manifest$state)) code else with_random_state(stored$state, code)
  })
}

#' Read a folder's manifest, after writing `manifest` there if the folder is new or empty
#' @param path String.
#' @param manifest List.
#' @noRd
open_checkpoint <- function(path, manifest) {
  ensure_checkpoint_folder(path)
  if (!file.exists(manifest_path(path))) {
    dir.create(path, showWarnings = FALSE, recursive = TRUE)
    with_file_errors(
      "write", path, save_whole(manifest, manifest_path(path), replace = FALSE), "checkpoint"
    )
  }
  manifest <- read_record(manifest_path(path), "format_version")
  if (is.null(manifest)) {
    refuse_checkpoint(path, "has a manifest that cannot be read", recoverable)
  }
  ensure_checkpoint_version(path, manifest)
}

#' Refuse a path that is neither a checkpoint, nor free to become one
#' @inheritParams open_checkpoint
#' @noRd
ensure_checkpoint_folder <- function(path) {
  if (file.exists(path) && !dir.exists(path)) refuse_checkpoint(path, "is a file, not a folder")
  if (any(list.files(path) != added_folder) && !file.exists(manifest_path(path))) {
    refuse_checkpoint(path, "holds other files")
  }
}

#' The file of a folder's manifest
#' @param path String.
#' @noRd
manifest_path <- function(path) {
  file.path(path, "checkpoint-neuralsbi.rds")
}

#' Refuse a file from a later release
#' @param path String: the checkpoint.
#' @param record List: what the file holds.
#' @noRd
ensure_checkpoint_version <- function(path, record) {
  if (!isTRUE(record$format_version <= checkpoint_version)) {
    refuse_checkpoint(path, "has a format from a later release", "Update neuralsbi to use it.")
  }
  record
}

#' A file's list, or `NULL` if the file is missing or damaged
#' @param file String.
#' @param fields Character vector: the names that the list must have.
#' @noRd
read_record <- function(file, fields) {
  read <- function() {
    seal <- seal_state(file)
    record <- if (seal != "damaged") readRDS(file)
    # Only the first format has no seals.
    if (seal == "sealed" || !record$format_version %in% 2:checkpoint_version) record
  }
  record <- tryCatch(suppressWarnings(read()), error = function(error) NULL)
  if (is.list(record) && all(fields %in% names(record))) record
}

#' Refuse a checkpoint that another call made
#' @param path String.
#' @param stored,manifest Lists: the checkpoint's manifest, and this call's.
#' @param has_seed Flag: did this call give a seed?
#' @noRd
ensure_same_call <- function(path, stored, manifest, has_seed) {
  if (!is_same_prior(stored$prior, manifest$prior)) {
    refuse_checkpoint(path, "was made with another `prior`", recoverable)
  }
  if (!identical(names(stored$identity), names(manifest$identity))) {
    refuse_checkpoint(path, "was made by another function", recoverable)
  }
  changed <- c(
    sprintf("`sim_args$%s`", changed_names(stored$sim_args, manifest$sim_args)),
    sprintf("`%s`", changed_names(stored$identity, manifest$identity))
  )
  if (length(changed) > 0) {
    refuse_checkpoint(path, paste("was made with another", toString(changed)), recoverable)
  }
  if (has_seed && !identical(stored$state, manifest$state)) {
    refuse_checkpoint(
      path, "was made with another `seed`", "With `seed = NULL`, it resumes from its own."
    )
  }
}

recoverable <- "`read_checkpoint()` returns the runs that it holds."

#' Stop at a folder that this call must not use
#' @param path String.
#' @param fault String that completes a sentence about it.
#' @param remedy String or `NULL`.
#' @noRd
refuse_checkpoint <- function(path, fault, remedy = NULL) {
  abort(c(
    "{.arg checkpoint}, {.file {path}}, {fault}. It is left untouched.",
    i = "To start a checkpoint, name a folder that is new or empty.",
    i = if (!is.null(remedy)) "{remedy}"
  ), c("nsbi_checkpoint_error", "nsbi_input_error"))
}
