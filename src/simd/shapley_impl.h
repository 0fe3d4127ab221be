#pragma once

// Shapley values of a kernel that is a product over the players. `svm/scores/shapley.cpp` has the
// formula.

#include "simd/kernels_impl.h"
#include "simd/products_impl.h"

namespace karush::simd::KARUSH_NAMESPACE {

/// So many vectors of support vectors keep the chains of multiplications overlapping.
inline constexpr std::size_t kChains = 4;

/// A player on whose features the two rows differ.
struct PlayerTerms {
  Vector<double> v[kChains];
  Vector<double> difference[kChains];
  Vector<double> prefix[kChains];
  Vector<double> integral[kChains];
};

/// The distance from the row to some of the panel's rows on one player's features, times the
/// factor.
template <class Distance>
KARUSH_INLINE Vector<double> player_exponent(const ShapleyPair& pair, const double* row,
                                             std::size_t player, const double* panel) {
  Vector<double> sum{};
  for (std::size_t k = pair.starts[player]; k < pair.starts[player + 1]; ++k)
    sum = Distance::add(sum, splat(row[k]), at(panel + k * kPanelWidth<double>));
  return pair.kernel.factor * sum;
}

/// Adds weight · Π (v + t·difference) over the other players to each player's integral.
KARUSH_INLINE void add_node(PlayerTerms* terms, std::size_t count, double t, double weight) {
  Vector<double> product[kChains];
  for (Vector<double>& lanes : product) lanes = splat(weight);
  for (PlayerTerms* term = terms; term != terms + count; ++term) {
    KARUSH_UNROLL
    for (std::size_t c = 0; c < kChains; ++c) {
      term->prefix[c] = product[c];
      product[c] *= term->v[c] + t * term->difference[c];
    }
  }
  for (Vector<double>& lanes : product) lanes = splat(1.0);
  for (PlayerTerms* term = terms + count; term-- != terms;) {
    KARUSH_UNROLL
    for (std::size_t c = 0; c < kChains; ++c) {
      term->integral[c] += term->prefix[c] * product[c];
      product[c] *= term->v[c] + t * term->difference[c];
    }
  }
}

/// For the `kChains` vectors that start at `panel`, and at `shares`.
template <class Distance>
void add_shares(const ShapleyPair& pair, const double* panel, double* shares) {
  constexpr std::size_t kStep = kLanes<double>;
  auto* terms = reinterpret_cast<PlayerTerms*>(pair.work);
  auto* players = reinterpret_cast<std::size_t*>(terms + pair.players);
  std::size_t count = 0;
  // The exponent of the other players' product, and Σ |u − v|.
  Vector<double> common[kChains] = {};
  Vector<double> spread[kChains] = {};
  for (std::size_t j = 0; j < pair.players; ++j) {
    bool differs = false;
    for (std::size_t k = pair.starts[j]; k < pair.starts[j + 1]; ++k)
      differs |= pair.row[k] != pair.background[k];
    KARUSH_UNROLL
    for (std::size_t c = 0; c < kChains; ++c) {
      const Vector<double> own = player_exponent<Distance>(pair, pair.row, j, panel + c * kStep);
      if (!differs) {
        common[c] += own;
        continue;
      }
      PlayerTerms& term = terms[count];
      term.v[c] =
          exp2<double>(player_exponent<Distance>(pair, pair.background, j, panel + c * kStep));
      term.difference[c] = exp2<double>(own) - term.v[c];
      term.integral[c] = Vector<double>{};
      spread[c] += abs<double>(term.difference[c]);
    }
    if (differs) players[count++] = j;
  }

  const Vector<double> widest = max(max(spread[0], spread[1]), max(spread[2], spread[3]));
  const Quadrature* rule = pair.rules;
  for (std::size_t lane = 0; lane < kStep; ++lane) {
    while (2 * rule->size < count && rule->limit < widest[lane]) ++rule;
  }
  for (std::size_t n = 0; n < rule->size; ++n)
    add_node(terms, count, rule->nodes[n], rule->weights[n]);

  for (std::size_t c = 0; c < kChains; ++c) {
    const Vector<double> factor = exp2<double>(common[c]);
    for (std::size_t i = 0; i < count; ++i) {
      at(shares + players[i] * kPanelWidth<double> + c * kStep) +=
          factor * terms[i].difference[c] * terms[i].integral[c];
    }
  }
}

inline void add_shapley_terms(const ShapleyPair& pair, double* shares) {
  const auto add = pair.kernel.type == KernelType::laplacian ? add_shares<L1Distance<double>>
                                                             : add_shares<Distance<double>>;
  for (std::size_t c = 0; c < kPanelWidth<double>; c += kChains * kLanes<double>)
    add(pair, pair.panel + c, shares + c);
}

}  // namespace karush::simd::KARUSH_NAMESPACE
