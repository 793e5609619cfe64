#pragma once

#include "estimator/estimator.h"

namespace nsbi {

// What the members make of each sequence, side by side. Where an estimator reads sequences, its
// contexts below end with these columns.
Matrix summarise(const Estimator& estimator, const Sequences& sequences, Runtime runtime);

// log q(targets | context), with -Inf outside the domain. The targets' rows fall into equal
// consecutive groups, one for each row of `contexts`.
void log_density(const Estimator& estimator, const MatrixView& targets, const MatrixView& contexts,
                 Runtime runtime, Eigen::Ref<Vector> result);

// Fills `draws`, whose row c + k * contexts.rows() is draw k for context c. That is the layout of
// an array of context by draw by target.
void draw(const Estimator& estimator, const MatrixView& contexts, Random random, Runtime runtime,
          Eigen::Ref<Matrix> draws);

// `n` draws for each context, in consecutive rows. Every context gets the same random numbers, so
// its draws are a function of it alone.
Matrix pilot_draws(const Estimator& estimator, const MatrixView& contexts, Index n,
                   Runtime runtime);

// For an estimator whose context is all zeros: a draw of the continuous targets for each row of
// `targets`, given that row's discrete ones. Counts and optional targets come back as zeros.
Matrix redraw_reals(const Estimator& estimator, const MatrixView& targets, Random random,
                    Runtime runtime);

}  // namespace nsbi
