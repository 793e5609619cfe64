#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace nsbi {

// The calling thread and its helpers, for the length of one engine call. Helpers start on first
// use and are joined by the destructor, so a later fork() finds no thread.
class Team {
 public:
  using Job = std::function<void(std::int64_t task, int worker)>;

  // `poll` runs on the calling thread only, and throws to interrupt the work.
  explicit Team(int threads, std::function<void()> poll = {});
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return size_; }

  // Runs tasks 0 to count - 1 in any order, and rethrows the first exception. Not re-entrant.
  void run(std::int64_t count, const Job& job);

  // Throws once the work is interrupted or another task has failed. Long tasks call it often.
  void check_interrupt();

 private:
  using Clock = std::chrono::steady_clock;

  bool run_one(int worker);
  void guarded(const std::function<void()>& work);
  void serve(int worker);

  int size_;
  std::function<void()> poll_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_poll_;
  std::vector<std::thread> helpers_;

  // Tickets count tasks over all runs. Whoever is free takes the next, so a helper that the system
  // has put to sleep holds nobody up.
  const Job* job_ = nullptr;
  std::int64_t first_ticket_ = 0;
  std::atomic<std::int64_t> issued_{0};
  std::atomic<std::int64_t> claimed_{0};
  std::atomic<std::int64_t> finished_{0};

  std::atomic<bool> stopping_{false};
  std::atomic<bool> failed_{false};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace nsbi
