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

/// Carries the driver's messages. Shards hold consecutive runs of the rows, in order.
struct Transport {
  /// Partitions the rows into new shards, and returns their number.
  std::function<std::size_t()> deal;
  /// Gives each shard its request, and returns the replies: none at all if a shard was lost.
  std::function<std::vector<std::string>(std::vector<std::string>)> exchange;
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
  explicit Link(const Transport& transport) : transport_(transport), requests_(transport.deal()) {}

  [[nodiscard]] std::size_t shards() const { return requests_.size(); }

  template <class... Arguments>
  void tell(std::size_t shard, Command command, const Arguments&... arguments) {
    put(requests_[shard], command, arguments...);
  }

  template <class... Arguments>
  void tell_all(Command command, const Arguments&... arguments) {
    for (ByteWriter& request : requests_) put(request, command, arguments...);
  }

  /// Sends the queued commands, and returns the replies. Throws `ShardLost`.
  std::vector<std::string> exchange() {
    std::vector<std::string> requests;
    requests.reserve(shards());
    for (ByteWriter& request : requests_) requests.push_back(request.take());
    std::vector<std::string> replies = transport_.exchange(std::move(requests));
    if (replies.empty()) throw ShardLost();
    return replies;
  }

  /// An exchange in which each shard returns one `Answer`.
  template <class Answer>
  std::vector<Answer> collect() {
    std::vector<Answer> answers;
    for (const std::string& reply : exchange()) {
      ByteReader reader(reply);
      answers.push_back(get<Answer>(reader));
    }
    return answers;
  }

  /// Whether these shards have had their `prepare`.
  bool prepared = false;

 private:
  const Transport& transport_;
  std::vector<ByteWriter> requests_;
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
