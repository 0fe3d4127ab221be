#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "backends/cluster/shard.h"
#include "karush/error.h"

namespace karush::cluster {

using ReadReply = std::function<void(ByteReader&)>;

/// Carries the driver's messages. Shards hold consecutive runs of the rows, in order.
struct Transport {
  /// Partitions the rows into new shards, and returns their number.
  std::function<std::size_t()> deal;
  /// Gives each shard its request, or all of them the only one, and has their replies read in
  /// order. Returns false, with no reply read, if a shard was lost.
  std::function<bool(std::vector<std::string>, const ReadReply&)> exchange;
};

/// Throws `Error` unless the rows that were partitioned again are the same as before.
inline void expect_same_rows(bool same) {
  if (same) return;
  throw Error("the rows of a lost worker cannot be rebuilt: they came out differently this time");
}

/// Lets the driver call the shards' functions, as in `link.ask<&Shard::scan>(count)`. It may do so
/// only within `retry`. Telling only queues a call, to save round trips.
class Link {
 public:
  explicit Link(const Transport& transport) : transport_(transport) {}

  /// Repeats the action on new shards until none is lost. The transport gives up by throwing.
  auto retry(const auto& action) {
    for (;;) {
      try {
        if (shards_ == 0) shards_ = transport_.deal();
        return action();
      } catch (const ShardLost&) {
        shards_ = 0;
        prepared = false;
      }
    }
  }

  template <auto kFunction>
  void tell(std::size_t shard, const auto&... arguments) {
    requests_.resize(shards_, requests_[0]);
    Commands::write<kFunction>(requests_[shard], arguments...);
  }

  template <auto kFunction>
  void tell_all(const auto&... arguments) {
    for (ByteWriter& request : requests_) Commands::write<kFunction>(request, arguments...);
  }

  /// Sends the queued calls, and calls `read` with each shard's reply.
  void exchange(const ReadReply& read = [](ByteReader& /*reply*/) {}) {
    std::vector<std::string> requests;
    requests.reserve(requests_.size());
    for (ByteWriter& request : requests_) requests.push_back(request.take());
    requests_.resize(1);
    if (!transport_.exchange(std::move(requests), read)) throw ShardLost();
  }

  /// An exchange in which each shard returns one `Answer`.
  template <class Answer>
  std::vector<Answer> collect() {
    std::vector<Answer> answers;
    exchange([&](ByteReader& reply) { answers.push_back(get<Answer>(reply)); });
    return answers;
  }

  /// What the function returns on each shard.
  template <auto kFunction>
  auto ask(const auto&... arguments) {
    tell_all<kFunction>(arguments...);
    return collect<typename Command<kFunction>::Answer>();
  }

  /// Whether these shards have had their `prepare`.
  bool prepared = false;

 private:
  class ShardLost : public std::exception {};

  const Transport& transport_;
  /// 0 until the rows are partitioned.
  std::size_t shards_ = 0;
  /// One for all the shards, until one of them is told something else.
  std::vector<ByteWriter> requests_{1};
};

}  // namespace karush::cluster
