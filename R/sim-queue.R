# The pace of a scheduler's queue, where a job may wait far longer than it runs, and where each
# question costs everyone who shares the cluster. sim-pace.R documents the generics.

# The least and most seconds after a question that found no job ended, before the next.
queue_rest <- c(5, 60)

#' Start measuring a queue
#' @inheritParams new_pace
#' @noRd
new_queue_pace <- function(workers, batch_size, clock) {
  pace <- new_pace(workers, batch_size, clock)
  # A shared disk may take a minute to show what another machine has written.
  list2env(list(save_every = 2, watch_every = 1, grace = 120, asked_at = -Inf, rests = 0), pace)
  structure(pace, class = "nsbi_queue_pace")
}

# nolint start: object_name_linter, object_length_linter.

# A second turn in the queue costs more than uneven jobs do, so each free worker gets a whole share.
# Once times are known, no job is so short that it is nearly all wait.
#' @export
chunk_size.nsbi_queue_pace <- function(pace, queue, due = numeric()) {
  share <- calls_left(pace, queue) / (pace$workers - length(due))
  worthwhile <- if (pace$calls > 0) 0.1 * pace$overhead / pace$per_call
  list(calls = ceiling(max(share, worthwhile)), seconds = Inf, stride = 1L)
}

#' @export
nap_length.nsbi_queue_pace <- function(pace, tickets) {
  min(max((pace$clock() - pace$started) / 200, pace$watch_every), 30)
}

# Jobs say in a mailbox when they have ended. Otherwise the scheduler is asked about one at a time,
# the one that has been silent for longest, and ever less often while that finds nothing.
#' @export
first_ended.nsbi_queue_pace <- function(pace, tickets, ask) {
  field <- function(name) vapply(tickets, `[[`, numeric(1), name)
  has_ended <- field("mark") %in% task_ended
  rest <- min(queue_rest[1] * 1.25^(if (any(has_ended)) 0 else pace$rests), queue_rest[2])
  if (length(tickets) == 0 || pace$clock() < pace$asked_at + rest) {
    return(NULL)
  }
  ticket <- tickets[[order(!has_ended, pmax(field("marked_at"), field("asked_at")))[1]]]
  reply <- ask(ticket$handle)
  if (!is.null(reply)) {
    pace$rests <- 0
    return(list(ticket = ticket, reply = reply))
  }
  pace$rests <- pace$rests + 1
  pace$asked_at <- ticket$asked_at <- pace$clock()
  NULL
}
# nolint end
