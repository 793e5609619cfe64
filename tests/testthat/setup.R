# Messages are matched as single lines.
withr::local_options(cli.condition_width = Inf, .local_envir = teardown_env())
