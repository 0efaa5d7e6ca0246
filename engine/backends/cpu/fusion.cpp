#include <chrono>

#include "engine/backends/cpu/fusion_layout.h"
#include "engine/ir/decomposition.h"
#include "engine/support/text.h"

namespace tidemark::cpu {

namespace {

using Member = FusionLayout::Member;
using Clock = std::chrono::steady_clock;

/// One run of a fused op.
class FusionRun {
public:
    FusionRun(const FusionLayout& layout, const Operands& operands)
        : layout_(layout), operands_(operands) {}

    void run() const {
        for (const Member& member : layout_.members) {
            if (member.stage.prepare) {
                timed_alone(member, [&](const Operands& own) {
                    member.stage.prepare(own, prepared_of(member));
                });
            }
        }
        if (layout_.by_samples) {
            on_each_thread([&](Index thread) { take_samples(thread); });
        } else {
            for (const Member& member : layout_.members) {
                split_items(member);
            }
        }
        for (const Member& member : layout_.members) {
            if (member.stage.finish) {
                const Sums sums{part_of(0) + member.sums, layout_.thread_bytes, layout_.threads};
                timed_alone(member, [&](const Operands& own) {
                    member.stage.finish(own, sums, prepared_of(member));
                });
            }
        }
    }

private:
    /// A member's operands, at some sample.
    class Bound {
    public:
        Bound(const FusionRun& run, const Member& member, Index thread, Index first_of_group,
              Index sample) {
            const FusionLayout& layout = run.layout_;
            std::byte* locals =
                (layout.by_samples ? run.part_of(thread) : run.operands_.scratch) + layout.locals;
            std::ranges::transform(
                member.operands, addresses_.begin(), [&](const FusionLayout::Location& location) {
                    using enum FusionLayout::Location::Kind;
                    if (location.kind == local) {
                        return locals + location.place +
                               (sample - first_of_group) * location.sample_bytes;
                    }
                    return (location.kind == input ? run.operands_.inputs
                                                   : run.operands_.outputs)[location.place] +
                           sample * location.sample_bytes;
                });
            const auto all = std::span(addresses_).first(member.operands.size());
            operands_ = {all.first(member.input_count), all.subspan(member.input_count)};
        }
        Bound(const Bound&) = delete;
        Bound& operator=(const Bound&) = delete;

        const Operands& operands() const { return operands_; }

    private:
        std::array<std::byte*, 8> addresses_{};
        Operands operands_;
    };

    std::byte* part_of(Index thread) const {
        return operands_.scratch + layout_.first_thread + thread * layout_.thread_bytes;
    }
    float* prepared_of(const Member& member) const {
        return reinterpret_cast<float*>(operands_.scratch + member.prepared);
    }
    Clock::time_point now() const {
        return operands_.profile_hook == nullptr ? Clock::time_point() : Clock::now();
    }

    /// A small fused op does the threads' parts in turn, which gives the same sums.
    template <class Work>
    void on_each_thread(const Work& work) const {
#pragma omp parallel for schedule(static) if (layout_.is_worth_threads)
        for (Index thread = 0; thread < layout_.threads; ++thread) {
            work(thread);
        }
    }

    /// Tells the profile hook what a member has done since `start`: with those operands, on those
    /// samples.
    void report(const Member& member, Clock::time_point start, Index side_by_side,
                const Bound* bound = nullptr, Index first = 0, Index samples = 0) const {
        if (operands_.profile_hook == nullptr) {
            return;
        }
        const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
        const ProfileEvent event{.member = member.place,
                                 .seconds = seconds / static_cast<double>(side_by_side),
                                 .output = bound == nullptr || member.stage.finish
                                               ? nullptr
                                               : bound->operands().outputs.front(),
                                 .first_sample = first,
                                 .samples = samples,
                                 .skipped = member.place - member.first};
#pragma omp critical
        (*operands_.profile_hook)(event);
    }

    template <class Work>
    void timed_alone(const Member& member, const Work& work) const {
        const Clock::time_point start = now();
        work(Bound(*this, member, 0, 0, 0).operands());
        report(member, start, 1);
    }

    void run_range(const Member& member, Index thread, const Bound& bound, Index begin, Index end,
                   Lookahead& lookahead) const {
        member.stage.run({bound.operands(), begin, end, prepared_of(member),
                          part_of(thread) + member.sums,
                          reinterpret_cast<float*>(part_of(thread) + layout_.work), lookahead,
                          divide_up(layout_.fetched_by_each, member.stage.items)});
    }

    void take_samples(Index thread) const {
        std::fill_n(part_of(thread), layout_.work, std::byte{});
        const Index last = layout_.batch * (thread + 1) / layout_.threads;
        for (Index first = layout_.batch * thread / layout_.threads; first < last;
             first += layout_.group) {
            const Index end = std::min(first + layout_.group, last);
            Lookahead lookahead;
            std::ranges::transform(
                layout_.fetched, lookahead.ranges.begin(),
                [&](const FusionLayout::Location& location) {
                    return PrefetchRange(
                        operands_.inputs[location.place] + end * location.sample_bytes,
                        std::min(layout_.group, last - end) * location.sample_bytes);
                });
            for (const Member& member : layout_.members) {
                const Stage& stage = member.stage;
                const Index group = stage.finish ? stage.group : layout_.group;
                for (Index sample = first; sample < end; sample += group) {
                    const Clock::time_point start = now();
                    const Index samples = std::min(group, end - sample);
                    const Bound bound(*this, member, thread, first, sample);
                    run_range(member, thread, bound, 0, samples * stage.items, lookahead);
                    report(member, start, layout_.is_worth_threads ? layout_.threads : 1, &bound,
                           sample, samples);
                }
            }
        }
    }

    void split_items(const Member& member) const {
        const Clock::time_point start = now();
        const Bound bound(*this, member, 0, 0, 0);
        const Index items = layout_.batch * member.stage.items;
        on_each_thread([&](Index thread) {
            std::fill_n(part_of(thread) + member.sums, member.stage.sums_bytes, std::byte{});
            Lookahead nothing;
            run_range(member, thread, bound, items * thread / layout_.threads,
                      items * (thread + 1) / layout_.threads, nothing);
        });
        report(member, start, 1, &bound, 0, layout_.batch);
    }

    const FusionLayout& layout_;
    const Operands& operands_;
};

Kernel kernel_of(const Program& body, const Request& request) {
    const auto layout = std::make_shared<const FusionLayout>(body, request);
    std::vector<std::string> members;
    for (const Member& member : layout->members) {
        members.resize(member.place + 1, member.stage.implementation);
    }
    Kernel kernel = plain_kernel(
        joined(members, " + "),
        [layout](const Operands& operands) { FusionRun(*layout, operands).run(); },
        layout->scratch_bytes());
    kernel.members = std::move(members);
    return kernel;
}

}  // namespace

std::optional<Stage> find_stage(const Op& op, const Request& request) {
    return NativeOps::visit<std::optional<Stage>>(
        op, [&](const auto& kind) -> std::optional<Stage> {
            if constexpr (requires { stage_for(kind, request); }) {
                return stage_for(kind, request);
            } else {
                return std::nullopt;
            }
        });
}

Kernel staged_kernel(const Op& op, const Request& request) {
    return kernel_of(program_of(op, request.in), request);
}

Kernel choose(const ops::FusedOp& op, const Request& request) {
    return kernel_of(*op.body, request);
}

}  // namespace tidemark::cpu
