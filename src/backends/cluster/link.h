#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backends/cluster/messages.h"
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

/// A shard was lost, so the rows must be partitioned again.
class ShardLost : public std::exception {};

/// Throws `Error` unless the rows that were partitioned again are the same as before.
inline void expect_same_rows(bool same) {
  if (same) return;
  throw Error("the rows of a lost worker cannot be rebuilt: they came out differently this time");
}

/// The driver's connection to one set of shards. `tell` only queues a command, to save round trips.
class Link {
 public:
  explicit Link(const Transport& transport) : transport_(transport), shards_(transport.deal()) {}

  [[nodiscard]] std::size_t shards() const { return shards_; }

  template <class... Arguments>
  void tell(std::size_t shard, Command command, const Arguments&... arguments) {
    requests_.resize(shards_, requests_[0]);
    put(requests_[shard], command, arguments...);
  }

  template <class... Arguments>
  void tell_all(Command command, const Arguments&... arguments) {
    for (ByteWriter& request : requests_) put(request, command, arguments...);
  }

  /// Sends the queued commands, and calls `read` with each shard's reply. Throws `ShardLost`.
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

  /// Whether these shards have had their `prepare`.
  bool prepared = false;

 private:
  const Transport& transport_;
  std::size_t shards_;
  /// One for all the shards, until one of them is told something else.
  std::vector<ByteWriter> requests_{1};
};

/// Makes a new link whenever a shard is lost.
class Connection {
 public:
  explicit Connection(const Transport& transport) : transport_(transport) {}

  /// Repeats `action(link)` until no shard is lost. The transport gives up by throwing.
  template <class Action>
  auto retry(const Action& action) {
    for (;;) {
      try {
        if (!link_) link_.emplace(transport_);
        return action(*link_);
      } catch (const ShardLost&) {
        link_.reset();
      }
    }
  }

 private:
  const Transport& transport_;
  std::optional<Link> link_;
};

}  // namespace karush::cluster
