#include "backends/cluster/cluster_state.h"

#include <algorithm>

namespace karush::cluster {
namespace {

/// A reconstruction's terms are sent in batches, so that no shard holds many of the others' rows.
constexpr std::size_t kTermsPerMessage = 4096;

template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

std::vector<Index> variables_of(const Support& support) {
  std::vector<Index> variables;
  for (const auto& [variable, moved] : support) variables.push_back(variable);
  return variables;
}

}  // namespace

ClusterState::ClusterState(Link& link, const Machine& machine, const SvmOptions& options,
                           double work_per_value, Support& support, ThreadPool& pool)
    : link_(link),
      options_(options),
      work_per_value_(work_per_value),
      support_(support),
      pool_(pool) {
  link_.tell_all(Command::begin, machine.positive_class, machine.negative_class);
  for (const Index count : link_.collect<Index>()) starts_.push_back(starts_.back() + count);
  resume();
}

void ClusterState::resume() {
  const std::vector<Index> variables = variables_of(support_);
  expect_same_rows(variables.empty() || variables.back() < starts_.back());
  fetch(variables);
  RowReader reader(fetched_.rows.view());
  std::vector<double> beta;
  for (auto& [variable, moved] : support_) {
    const std::size_t i = beta.size();
    expect_same_rows(reader.read(i) == moved.row.view() && fetched_.labels[i] == moved.row.label);
    moved.entry.previous = 0;
    beta.push_back(moved.entry.beta);
  }
  assign(variables, beta);
}

Proposal ClusterState::propose(std::size_t count, bool shrinking) {
  link_.tell_all(Command::scan, count);
  std::vector<Proposal> parts = link_.collect<Proposal>();
  Proposal proposal;
  for (std::size_t s = 0; s < parts.size(); ++s)
    proposal.merge(std::move(parts[s]), starts_[s], count);
  link_.tell_all(Command::shrink, proposal.trim(shrinking));
  return proposal;
}

std::vector<Index> ClusterState::active_variables() {
  link_.tell_all(Command::list);
  const auto parts = link_.collect<std::vector<Index>>();
  std::vector<Index> variables;
  for (std::size_t s = 0; s < parts.size(); ++s) {
    for (const Index variable : parts[s]) variables.push_back(starts_[s] + variable);
  }
  return variables;
}

WorkingSet ClusterState::make_working_set(std::span<const Index> variables) {
  fetch(variables);
  gram_ =
      make_gram(fetched_.rows.view(), all_indices(variables.size()), options_.kernel, {}, pool_);
  WorkingSet set{.gram = gram_.get(),
                 .variables = fetched_.variables,
                 .beta = {},
                 .residuals = fetched_.residuals};
  for (Index i = 0; i < variables.size(); ++i) {
    set.variables[i].row = i;
    const auto known = support_.find(variables[i]);
    set.beta.push_back(known == support_.end() ? 0 : known->second.entry.beta);
  }
  return set;
}

void ClusterState::apply(std::span<const Index> variables, const WorkingSet& set, Pass pass) {
  const std::vector<double>& beta = set.beta;
  RowReader reader(fetched_.rows.view());
  RowTerms change = empty_terms();
  for (Index i = 0; i < variables.size(); ++i) {
    auto known = support_.find(variables[i]);
    const double before = known == support_.end() ? 0 : known->second.entry.beta;
    if (beta[i] == before) continue;
    if (known == support_.end()) {
      const Reconstruction::Entry entry{.row = kNoIndex,
                                        .beta = 0,
                                        .previous = 0,
                                        .target = fetched_.variables[i].target,
                                        .magnitude = gram_->magnitude(i)};
      const SupportVariable moved{.entry = entry,
                                  .number = fetched_.numbers[i],
                                  .row = RowCopy(reader.read(i), fetched_.labels[i])};
      known = support_.emplace(variables[i], moved).first;
    }
    append_row(change.rows, known->second.row.view());
    change.coefficients.push_back(beta[i] - before);
    known->second.entry.beta = beta[i];
    if (beta[i] == 0 && known->second.entry.previous == 0) support_.erase(known);
  }
  assign(variables, beta);
  link_.tell_all(Command::subtract, pass, change);
}

double ClusterState::reconstruct_gradient() {
  std::vector<Reconstruction::Entry> entries;
  std::vector<const RowCopy*> rows;
  for (const auto& [variable, moved] : support_) {
    entries.push_back(moved.entry);
    entries.back().row = static_cast<Index>(rows.size());
    rows.push_back(&moved.row);
  }
  const auto [terms, from_zero, rounding] = reconstruction_.plan(entries);
  if (from_zero) link_.tell_all(Command::count, true, empty_terms());
  for (std::size_t begin = 0; begin < terms.rows.size(); begin += kTermsPerMessage) {
    RowTerms piece = empty_terms();
    for (std::size_t i = begin; i < std::min(begin + kTermsPerMessage, terms.rows.size()); ++i) {
      append_row(piece.rows, rows[terms.rows[i]]->view());
      piece.coefficients.push_back(terms.coefficients[i]);
    }
    link_.tell_all(Command::count, false, piece);
    link_.exchange();
    pool_.monitor().poll();
  }
  link_.tell_all(Command::reactivate);
  std::erase_if(support_, [](const auto& item) { return item.second.entry.beta == 0; });
  for (auto& [variable, moved] : support_) moved.entry.previous = moved.entry.beta;
  return rounding;
}

ClusterState::Subproblem ClusterState::support_and_violators() {
  link_.tell_all(Command::reactivate);
  const Violators worst = propose(1, /*shrinking=*/false).groups[0];
  std::vector<Index> variables = variables_of(support_);
  for (const auto* side : {&worst.up, &worst.low}) {
    for (const Candidate& candidate : *side) {
      const auto position = std::ranges::lower_bound(variables, candidate.variable);
      if (position == variables.end() || *position != candidate.variable)
        variables.insert(position, candidate.variable);
    }
  }
  const WorkingSet set = make_working_set(variables);
  Subproblem subproblem{.variables = variables,
                        .task = {.dual = {.variables = set.variables}, .rows = {}},
                        .point = {.beta = set.beta},
                        .gram = set.gram};
  for (std::size_t i = 0; i < variables.size(); ++i) {
    subproblem.task.rows.push_back(fetched_.numbers[i]);
    subproblem.point.outputs.push_back(set.variables[i].target - set.residuals[i]);
  }
  return subproblem;
}

std::vector<Certificate> ClusterState::certify_others(const Subproblem& subproblem,
                                                      const Solution& solution) {
  const auto shares = split(subproblem.variables);
  for (std::size_t s = 0; s < shares.size(); ++s) {
    link_.tell(s, Command::certify, shares[s], solution.biases, solution.ending);
  }
  return link_.collect<Certificate>();
}

std::vector<std::vector<Index>> ClusterState::split(std::span<const Index> variables) const {
  std::vector<std::vector<Index>> shares(link_.shards());
  std::size_t s = 0;
  for (const Index variable : variables) {
    while (variable >= starts_[s + 1]) ++s;
    shares[s].push_back(variable - starts_[s]);
  }
  return shares;
}

void ClusterState::fetch(std::span<const Index> variables) {
  const auto shares = split(variables);
  for (std::size_t s = 0; s < shares.size(); ++s) link_.tell(s, Command::fetch, shares[s]);
  fetched_ = {};
  for (const VariableData& part : link_.collect<VariableData>()) {
    append(fetched_.variables, part.variables);
    append(fetched_.residuals, part.residuals);
    append(fetched_.numbers, part.numbers);
    append(fetched_.labels, part.labels);
    fetched_.rows.columns = part.rows.columns;
    RowReader reader(part.rows.view());
    for (std::size_t i = 0; i < part.rows.rows(); ++i) append_row(fetched_.rows, reader.read(i));
  }
}

void ClusterState::assign(std::span<const Index> variables, std::span<const double> beta) {
  const auto shares = split(variables);
  for (std::size_t s = 0; s < shares.size(); ++s) {
    const auto own = beta.first(shares[s].size());
    link_.tell(s, Command::assign, shares[s], std::vector(own.begin(), own.end()));
    beta = beta.subspan(own.size());
  }
}

RowTerms ClusterState::empty_terms() const {
  return {.rows = empty_rows(0, fetched_.rows.columns), .coefficients = {}};
}

}  // namespace karush::cluster
