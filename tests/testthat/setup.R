# Messages are matched as single lines.
withr::local_options(cli.condition_width = Inf, .local_envir = teardown_env())

# The files run side by side, so each keeps to one core unless a test asks for more.
withr::local_options(neuralsbi.threads = 1, .local_envir = teardown_env())
