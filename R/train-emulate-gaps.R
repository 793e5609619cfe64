# A flow has a density of whole rows only. For data with gaps, the likelihood that a posterior
# blends with comes from a second emulator. That one models each output in turn, given those before
# it that are present, so a gap simply has no term.

#' Train an emulator of whichever outputs are present
#' @param simulations List like that of `simulate_for_sbi()`.
#' @param hide Function that hides values of a matrix at random.
#' @param held_out A split.
#' @inheritParams fit_estimator
#' @return An emulator like those of `fit_emulators()`, with no `columns` and no `fillers`.
#' @noRd
fit_gap_emulator <- function(simulations, hide, held_out, session) {
  domain <- lapply(asplit(unname(simulations$x), 2), function(values) {
    is_whole <- all(values == round(values)) && max(abs(values)) < 2^40
    replace(new_margin(), c("whole", "optional"), list(is_whole, TRUE))
  })
  with_gaps <- function(rows) {
    gap_cases(simulations$theta[rows, , drop = FALSE], hide(simulations$x[rows, , drop = FALSE]))
  }
  net <- network_spec()
  training <- c(training_spec(), effort = emulator_effort(net, domain, 1))
  de <- fit_estimator(
    domain, with_gaps(seq_along(held_out)), net, training, session, "Emulating", held_out,
    fresh = function() with_gaps(which(!held_out))
  )
  list(success = fit_success(simulations, session), de = de[names(de) != "device"])
}

#' Data with gaps as such an emulator's cases
#' @param theta,x Matrices.
#' @noRd
gap_cases <- function(theta, x) {
  list(targets = replace(x, is.na(x), NaN), context = cbind(theta, is.na(x)))
}
