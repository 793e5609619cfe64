#include "core/team.h"

#include <algorithm>
#include <utility>

namespace nsbi {
namespace {

using namespace std::chrono_literals;

struct Cancelled {};

// A training step is shorter than a sleeping thread takes to wake, so waiting starts awake.
void wait_a_moment(std::chrono::steady_clock::duration waited) {
  if (waited > 2ms) {
    std::this_thread::sleep_for(100us);
  } else if (waited > 20us) {
    std::this_thread::yield();
  }
}

}  // namespace

Team::Team(int threads, std::function<void()> poll)
    : size_(std::max(threads, 1)), poll_(std::move(poll)), next_poll_(Clock::now() + 50ms) {}

Team::~Team() {
  stopping_ = true;
  for (std::thread& helper : helpers_) helper.join();
}

void Team::run(std::int64_t count, const Job& job) {
  while (static_cast<std::int64_t>(helpers_.size()) + 1 < std::min<std::int64_t>(size_, count)) {
    helpers_.emplace_back(&Team::serve, this, static_cast<int>(helpers_.size()) + 1);
  }
  job_ = &job;
  first_ticket_ = issued_;
  issued_ += count;
  while (run_one(0)) {
  }
  for (const auto since = Clock::now(); finished_ < issued_;) {
    if (!failed_) guarded([this] { check_interrupt(); });
    wait_a_moment(Clock::now() - since);
  }
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::check_interrupt() {
  if (failed_) throw Cancelled{};
  if (!poll_ || std::this_thread::get_id() != caller_ || Clock::now() < next_poll_) return;
  poll_();
  next_poll_ = Clock::now() + 50ms;
}

bool Team::run_one(int worker) {
  std::int64_t ticket = claimed_;
  do {
    if (ticket >= issued_) return false;
  } while (!claimed_.compare_exchange_weak(ticket, ticket + 1));
  if (!failed_) {
    guarded([&] {
      check_interrupt();
      (*job_)(ticket - first_ticket_, worker);
    });
  }
  ++finished_;
  return true;
}

void Team::guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    const std::lock_guard<std::mutex> lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
    failed_ = true;
  }
}

void Team::serve(int worker) {
  for (auto since = Clock::now(); !stopping_;) {
    if (run_one(worker)) {
      since = Clock::now();
    } else {
      wait_a_moment(Clock::now() - since);
    }
  }
}

}  // namespace nsbi
