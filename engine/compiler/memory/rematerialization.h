#pragma once

#include <span>

#include "engine/compiler/memory/op_order.h"

namespace tidemark {

/// Trades time for memory in a training step by dropping activations. It knows nothing of
/// a budget, so every budget chooses among the same orders.
class Rematerializer {
public:
    Rematerializer(const Program& program, KernelCache& kernels);

    const OpOrder& order() const { return order_; }
    /// A plan of this order holds at least this much beside its persistent tensors.
    Bytes live_peak() const { return profile_.peak; }

    double cost() const { return profile_.cost; }

    /// Drops an activation that is held at the peak, or in a deep program several, and recomputes
    /// each for its next reader. False if none helps, the step has grown too slow to be of use, or
    /// the rounds have run out.
    bool drop_more();

private:
    /// Where the order reads or writes a value.
    struct Touch {
        std::size_t place = 0;
        bool writes = false;
    };

    /// Recomputations to put before a place in the order, each after those that it reads.
    struct Move {
        ValueId dropped = 0;
        std::size_t before = 0;
        std::vector<std::size_t> instructions;
        double score = 0;
        /// How many have been begun, which bounds the search.
        std::size_t depth = 0;
    };

    void index_touches();
    std::optional<std::size_t> next_read(ValueId value, std::size_t from) const;
    std::optional<std::size_t> next_use(ValueId value, std::size_t from) const;
    bool add_recomputation(Move& move, ValueId value, std::size_t peak_place) const;
    std::vector<Move> find_moves(std::size_t peak_place) const;
    std::vector<Move> independent(const std::vector<Move>& moves, std::size_t max) const;
    OpOrder with_moves(std::span<const Move> moves, bool merges) const;
    bool make_if_better(std::span<const Move> moves);

    OrderCostModel model_;
    /// By instruction: whether it costs no more than a pass over memory.
    std::vector<bool> is_cheap_;
    /// By instruction: the update after which its weights are no longer those that it ran on.
    std::vector<std::size_t> deadlines_;
    OpOrder order_;
    OrderCostModel::Profile profile_;
    double first_cost_ = 0;
    std::size_t rounds_ = 0;
    /// By value, in order.
    std::vector<std::vector<Touch>> touches_;
    /// By instruction: the place of its last run.
    std::vector<std::size_t> places_;
};

}  // namespace tidemark
