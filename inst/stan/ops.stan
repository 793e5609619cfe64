  matrix NAME_silu(matrix x) {
    return x .* inv_logit(x);
  }

  real NAME_bounded(real raw, real bound) {
    return raw * bound / (bound + fmax(raw, -raw));
  }

  // A matrix has a column for each row of data, and parameters that are the same for all rows have
  // one. A bijection returns its log-determinant as an extra last row.
  matrix NAME_affine(matrix x, matrix p, real bound) {
    int d = rows(x);
    matrix[d + 1, cols(x)] y;
    for (n in 1:cols(x)) {
      y[d + 1, n] = 0;
      for (j in 1:d) {
        real log_scale = NAME_bounded(p[2 * j, cols(p) == 1 ? 1 : n], bound);
        y[j, n] = (x[j, n] - p[2 * j - 1, cols(p) == 1 ? 1 : n]) * exp(-log_scale);
        y[d + 1, n] -= log_scale;
      }
    }
    return y;
  }

  matrix NAME_spline(matrix x, matrix p, int bins, real bound) {
    int d = rows(x);
    matrix[d + 1, cols(x)] y = append_row(x, rep_row_vector(0, cols(x)));
    for (j in 1:d) {
      int at = (j - 1) * (3 * bins - 1);
      vector[bins + 1] left;
      vector[bins + 1] bottom;
      vector[bins + 1] slopes;
      for (n in 1:cols(x)) {
        if (n <= cols(p)) {
          left = append_row(-bound, -bound + 2 * bound * cumulative_sum(
            0.01 / bins + 0.99 * softmax(sub_col(p, at + 1, n, bins))));
          bottom = append_row(-bound, -bound + 2 * bound * cumulative_sum(
            0.01 / bins + 0.99 * softmax(sub_col(p, at + bins + 1, n, bins))));
          slopes = append_row(1, append_row(
            0.001 + log1p_exp(sub_col(p, at + 2 * bins + 1, n, bins - 1) + 0.539742417), 1));
        }
        if (x[j, n] > -bound && x[j, n] < bound) {
          int k = 1;
          while (k < bins && x[j, n] >= left[k + 1]) k += 1;
          {
            real width = left[k + 1] - left[k];
            real height = bottom[k + 1] - bottom[k];
            real secant = height / width;
            real xi = (x[j, n] - left[k]) / width;
            real mid = xi * (1 - xi);
            real divisor = secant + (slopes[k] + slopes[k + 1] - 2 * secant) * mid;
            y[j, n] = bottom[k] + height * (secant * square(xi) + slopes[k] * mid) / divisor;
            y[d + 1, n] += log(square(secant / divisor) *
              (slopes[k + 1] * square(xi) + 2 * secant * mid + slopes[k] * square(1 - xi)));
          }
        }
      }
    }
    return y;
  }

  matrix NAME_normal(matrix x) {
    return to_matrix(-0.5 * (columns_dot_self(x) + rows(x) * log(2 * pi())));
  }

  matrix NAME_mixture(matrix x, matrix p, int components, real bound) {
    int d = rows(x);
    matrix[1, cols(x)] y;
    for (n in 1:cols(x)) {
      vector[rows(p)] q = col(p, cols(p) == 1 ? 1 : n);
      vector[components] logits;
      vector[components] terms;
      int at = 1;
      for (k in 1:components) {
        vector[d] deviation = col(x, n) - segment(q, at + 1, d);
        int scales = at + d;
        logits[k] = q[at];
        terms[k] = q[at] - 0.5 * d * log(2 * pi());
        at += 1 + 2 * d;
        for (i in 1:d) {
          real log_scale = NAME_bounded(q[scales + i], bound);
          real z = deviation[i];
          if (i < d) z += dot_product(segment(q, at, d - i), tail(deviation, d - i));
          terms[k] += log_scale - 0.5 * square(z * exp(log_scale));
          at += d - i;
        }
      }
      y[1, n] = log_sum_exp(terms) - log_sum_exp(logits);
    }
    return y;
  }

  // The mixture of the log-densities in the rows of x.
  matrix NAME_blend(matrix x, vector log_shares) {
    matrix[1, cols(x)] y;
    for (n in 1:cols(x)) y[1, n] = log_sum_exp(col(x, n) + log_shares);
    return y;
  }

  matrix NAME_categorical(matrix x, matrix p) {
    matrix[1, cols(x)] y;
    for (n in 1:cols(x)) {
      y[1, n] = dot_product(col(x, n), log_softmax(col(p, cols(p) == 1 ? 1 : n)));
    }
    return y;
  }

  matrix NAME_binned(matrix x, matrix p, int components, real bound) {
    matrix[1, cols(x)] y;
    for (n in 1:cols(x)) {
      matrix[3, components] q = to_matrix(col(p, cols(p) == 1 ? 1 : n), 3, components);
      vector[components] terms = log_softmax(q[1]');
      for (k in 1:components) {
        real precision = exp(NAME_bounded(q[3, k], bound));
        real top = (x[2, n] - q[2, k]) * precision;
        real width = x[3, n] * precision;
        terms[k] += log1m_exp(-width) - log1p_exp(-top) - log1p_exp(top - width);
      }
      y[1, n] = log_sum_exp(terms);
    }
    return y;
  }

  // A column brought near a standard normal, and the log of that map's slope. The five numbers are
  // a centre, the reciprocal of a scale, whether it is curved, a mean and a standard deviation.
  vector NAME_warp(real x, vector c) {
    real t = (x - c[1]) * c[2];
    if (c[3] == 0) return [(t - c[4]) / c[5], log(c[2] / c[5])]';
    return [(asinh(t) - c[4]) / c[5], log(c[2] / c[5]) - 0.5 * log1p(square(t))]';
  }

  matrix NAME_context(vector theta, vector c) {
    matrix[rows(theta), 1] y;
    for (j in 1:rows(theta)) y[j, 1] = NAME_warp(theta[j], segment(c, 5 * j - 4, 5))[1];
    return y;
  }

  // The last k columns of the data, warped.
  matrix NAME_covariates(matrix x, int k, vector c) {
    matrix[k, rows(x)] y;
    for (n in 1:rows(x)) y[:, n] = col(NAME_context(tail(row(x, n), k)', c), 1);
    return y;
  }

  matrix NAME_limit(matrix x) {
    matrix[rows(x), cols(x)] y;
    for (n in 1:cols(x)) for (j in 1:rows(x)) y[j, n] = fmin(fmax(x[j, n], -100), 100);
    return y;
  }

  // Each value's kind (0, or the number of its atom or its tie), its measure, and the log of that
  // measure's slope. c holds how it is measured (0 as it is, 1 above its base, 2 below it, 3 as a
  // share of it), whether it may tie with its base, and then the k atoms and their tolerances.
  matrix NAME_measure(vector x, vector base, int k, vector c) {
    matrix[3, rows(x)] y = rep_matrix(0, 3, rows(x));
    for (n in 1:rows(x)) {
      if (c[2] == 1 && x[n] == base[n]) y[1, n] = k + 1;
      for (a in 1:k) if (fmax(x[n] - c[2 + a], c[2 + a] - x[n]) <= c[2 + k + a]) y[1, n] = a;
      if (y[1, n] == 0) {
        if (c[1] == 0) y[2, n] = x[n];
        if (c[1] == 1) y[2, n] = x[n] - base[n];
        if (c[1] == 2) y[2, n] = base[n] - x[n];
        if (c[1] == 3) y[2:3, n] = base[n] > 0 ? [x[n] / base[n], -log(base[n])]' : [-1, 0]';
      }
    }
    return y;
  }

  // Positions on a lattice. c holds its origin, its step, and the points to leave out.
  vector NAME_lattice(vector x, vector c) {
    vector[rows(x)] y;
    for (n in 1:rows(x)) {
      real index = (x[n] - c[1]) / c[2];
      if (square(index - round(index)) < 1e-4) index = round(index);
      y[n] = index;
      for (a in 3:rows(c)) y[n] += (c[a] < 0) - (c[a] <= index);
    }
    return y;
  }

  // 0, or minus infinity where a flag contradicts its source. c holds a tolerance, and then the
  // start, the end and the flag of each stretch of the source.
  matrix NAME_rule(vector flag, vector source, int stretches, vector c) {
    matrix[1, rows(flag)] y = rep_matrix(0, 1, rows(flag));
    for (n in 1:rows(flag)) for (s in 1:stretches) {
      if (source[n] >= c[3 * s - 1] && source[n] <= c[3 * s] &&
          square(flag[n] - c[3 * s + 1]) > square(c[1])) y[1, n] = negative_infinity();
    }
    return y;
  }

  // Each encoder returns the network's inputs for one column of data, and then its log-Jacobian.
  // Here c holds the lower and upper limits (1e300 for none), a limit's inset and a warp.
  matrix NAME_encode_real(vector x, vector c) {
    matrix[2, rows(x)] y;
    for (n in 1:rows(x)) {
      real above = x[n] == c[1] ? c[3] : x[n] - c[1];
      real below = x[n] == c[2] ? c[3] : c[2] - x[n];
      if (above < 0 || below < 0) {
        y[1:2, n] = [0, negative_infinity()]';
      } else if (c[1] < -1e299 && c[2] > 1e299) {
        y[1:2, n] = NAME_warp(x[n], tail(c, 5));
      } else if (c[2] > 1e299) {
        y[1:2, n] = NAME_warp(log(above), tail(c, 5)) - [0, log(above)]';
      } else if (c[1] < -1e299) {
        y[1:2, n] = NAME_warp(-log(below), tail(c, 5)) - [0, log(below)]';
      } else {
        real u = (above < below ? 1 : -1) * inv_Phi(fmin(above, below) / (above + below));
        y[1:2, n] = NAME_warp(u, tail(c, 5)) +
          [0, 0.5 * (square(u) + log(2 * pi())) - log(above + below)]';
      }
    }
    return y;
  }

  // A continuous value as a bin of width 1e-6, whose mass over that width is its density.
  matrix NAME_encode_sliver(vector x, vector c) {
    matrix[2, rows(x)] z = NAME_encode_real(x, c);
    matrix[4, rows(x)] y;
    for (n in 1:rows(x)) {
      y[1:4, n] = [fmin(fmax(z[1, n], -100), 100), z[1, n], 1e-6, z[2, n] - log(1e-6)]';
    }
    return y;
  }

  // Where a value is an atom or a tie, its bin becomes the whole line, whose mass is one.
  matrix NAME_absent(matrix bins, vector kind) {
    matrix[4, cols(bins)] y = bins;
    for (n in 1:cols(bins)) if (kind[n] > 0) y[1:4, n] = [0, 1e4, 2e4, 0]';
    return y;
  }

  // c holds a tolerance for rounding, and the levels.
  matrix NAME_encode_choice(vector x, vector c) {
    int levels = rows(c) - 1;
    matrix[levels + 1, rows(x)] y;
    for (n in 1:rows(x)) {
      for (k in 1:levels) y[k, n] = fmax(x[n] - c[k + 1], c[k + 1] - x[n]) <= c[1];
      y[levels + 1, n] = log(sum(sub_col(y, 1, n, levels)));
    }
    return y;
  }

  // c holds the least and the greatest count, and a warp.
  matrix NAME_encode_count(vector x, vector c) {
    matrix[4, rows(x)] y;
    for (n in 1:rows(x)) {
      real top = x[n] >= c[2] ? 100 : NAME_warp(x[n] + 0.5, tail(c, 5))[1];
      real bottom = x[n] <= c[1] ? -100 : NAME_warp(x[n] - 0.5, tail(c, 5))[1];
      int possible = x[n] == floor(x[n]) && x[n] >= c[1] && x[n] <= c[2];
      y[1:4, n] = [fmin(fmax(NAME_warp(x[n], tail(c, 5))[1], -100), 100), top, top - bottom,
                   possible ? 0 : negative_infinity()]';
    }
    return y;
  }

  // A whole number from 1 to a billion that is held as a real, because versions of Stan share no
  // syntax for arrays of integers.
  int NAME_whole(real x) {
    int found = 0;
    while (found < x) {
      int stride = 1;
      while (found + 2 * stride <= x) stride *= 2;
      found += stride;
    }
    return found;
  }
