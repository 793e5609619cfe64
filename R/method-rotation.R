# A flow models an interval, so a posterior that straddles the ends of a circle would have to be
# split into two modes. Instead a small network first finds the posterior's mean direction, and the
# flow learns the angle after a turn that brings that direction to the middle. A turn changes no
# density, so any error in it costs only accuracy.
#
# A rotation is a list with, for each periodic parameter, its `column`, its `period` and that
# network `de`. Its target is one of three points of the compass, drawn with the chance
# (1 + cos(angle - point)) / 3. So the points' mean, weighted by their chances given the data, is
# half the angle's mean as a point in the plane.

compass <- 2 * pi * 0:2 / 3

#' Learn a rotation, or give `NULL` if there is no periodic parameter
#' @param cases List of a posterior's cases, which is evaluated only if needed.
#' @param plan List from `new_plan()`, with the parameters' `kinds`.
#' @noRd
fit_rotation <- function(cases, plan) {
  columns <- kinds_with(plan[["kinds"]], "period")
  periods <- lapply(plan[["kinds"]][columns], `[[`, "period")
  net <- utils::modifyList(network_spec(), plan$net[c("embedding", "summary")])
  training <- utils::modifyList(plan$training, list(effort = 0.5, is_online = FALSE))
  jobs <- Map(function(column, period) {
    chances <- (1 + cos(outer(as_radians(cases$targets[, column], period), compass, `-`))) / 3
    luck <- stats::runif(nrow(chances))
    cases$targets <- cbind((luck > chances[, 1]) + (luck > 1 - chances[, 3]) + 0)
    training_job(list(listed_margin(0:2)), cases, net, training)
  }, columns, periods)
  rotation <- Map(function(column, period, de) {
    list(column = column, period = period, de = de[!names(de) %in% c("device", "history")])
  }, columns, periods, fit_estimators(jobs, plan$session, "Finding directions"))
  if (length(rotation) > 0) rotation
}

#' The turns of a rotation for some data sets
#' @param rotation A rotation, or `NULL`.
#' @param context Matrix with a row for each data set, which is evaluated only if needed.
#' @param sequences Matrix of their sequences, or `NULL`.
#' @param options List from `engine_options()`.
#' @return A function of a matrix of parameters, the number of each row's data set, and a sign. With
#'   1 it gives the flow's targets, and with -1 it takes them back.
#' @noRd
turner <- function(rotation, context, sequences, options) {
  turns <- lapply(rotation, function(own) {
    log_chances <- choice_log_chances(own$de, 0:2, context, sequences, options)
    # Where the data give no direction, a slight pull leaves the circle as it is.
    direction <- Arg(exp(log_chances) %*% exp(1i * compass) - 0.03)
    c(pi - direction) * diff(own$period) / (2 * pi)
  })
  function(theta, sets, sign) {
    for (k in seq_along(turns)) {
      own <- rotation[[k]]
      turned <- theta[, own$column] + sign * turns[[k]][sets]
      theta[, own$column] <- wrap_angles(turned, own$period[1], diff(own$period))
    }
    theta
  }
}
