#include "server/connection.h"

namespace kaldi {
inline namespace cortado {

void Connection::Offload(std::function<void()> work,
                         std::function<void()> step) {
  auto resume = Later<std::exception_ptr>(
      [step = std::move(step)](const std::exception_ptr &error) {
        if (error) std::rethrow_exception(error);
        step();
      });
  service_.workers.Submit([work = std::move(work), resume = std::move(resume)] {
    std::exception_ptr error;
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
    resume(std::move(error));
  });
}

void Connection::Run(const std::function<void()> &step) {
  const auto refuse = [this](const Refusal &refusal) {
    if (refusal.reason == Refusal::kFailed) KALDI_WARN << refusal.what();
    KALDI_VLOG(1) << "Refused a client: " << refusal.what();
    ++service_.metrics.refusals[refusal.reason];
    Refuse(refusal);
  };
  try {
    step();
  } catch (const Refusal &refusal) {
    refuse(refusal);
  } catch (const std::exception &error) {
    refuse(Refusal(Refusal::kFailed, error.what()));
  }
}

}  // namespace cortado
}  // namespace kaldi
