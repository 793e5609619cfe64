# Messages are matched as single lines.
withr::local_options(cli.condition_width = Inf, .local_envir = teardown_env())

# Even a test that names no seed is repeatable.
local_test_seed(env = teardown_env())
