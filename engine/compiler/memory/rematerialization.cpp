#include "engine/compiler/memory/rematerialization.h"

#include <algorithm>
#include <set>

namespace tidemark {

namespace {

constexpr double slowest = 4;
/// How many of the best-looking moves are tried before giving up.
constexpr std::size_t max_attempts = 16;
constexpr std::size_t longest_chain = 256;
/// A round takes a pass over the program. So that a deep one needs no more rounds than a shallow
/// one, it gets a move in each round for every so many instructions, and the rounds are limited.
constexpr std::size_t instructions_per_move = 1024;
constexpr std::size_t max_rounds = 2000;

std::vector<std::size_t> find_deadlines(const Program& program) {
    const std::size_t end = program.instructions.size();
    std::vector<std::size_t> updated(program.values.size(), end);
    std::vector<std::size_t> deadlines(end, end);
    for (std::size_t time = end; time-- > 0;) {
        const Instruction& instruction = program.instructions[time];
        if (instruction.outputs.empty()) {
            updated[instruction.inputs.front()] = time;
        }
        for (const ValueId input : instruction.inputs) {
            deadlines[time] = std::min(deadlines[time], updated[input]);
        }
    }
    return deadlines;
}

/// Lower is better: the peak, and then how long it lasts.
auto badness(const OrderCostModel::Profile& profile) {
    return std::pair(profile.peak, std::ranges::count(profile.live, profile.peak));
}

}  // namespace

Rematerializer::Rematerializer(const Program& program, KernelCache& kernels)
    : model_(program, kernels),
      deadlines_(find_deadlines(program)),
      touches_(program.values.size()) {
    for (const Instruction& instruction : program.instructions) {
        is_cheap_.push_back(instruction.op.traits().cheap_to_recompute);
        order_.push_back({order_.size()});
    }
    profile_ = model_.measure(order_);
    first_cost_ = profile_.cost;
}

void Rematerializer::index_touches() {
    for (std::vector<Touch>& touches : touches_) {
        touches.clear();
    }
    places_.assign(deadlines_.size() + 1, order_.size());
    for (std::size_t place = 0; place < order_.size(); ++place) {
        const OrderCostModel::Task& task = model_.task(order_[place]);
        for (const ValueId value : task.reads) {
            touches_[value].push_back({place, false});
        }
        for (const ValueId value : task.writes) {
            touches_[value].push_back({place, true});
        }
        places_[order_[place].instruction] = place;
    }
}

/// The first at or after a place, unless the value is written before that.
std::optional<std::size_t> Rematerializer::next_read(ValueId value, std::size_t from) const {
    const auto found = std::ranges::lower_bound(touches_[value], from, {}, &Touch::place);
    return found == touches_[value].end() || found->writes ? std::nullopt
                                                           : std::optional(found->place);
}

/// The same, of the value or any view of it.
std::optional<std::size_t> Rematerializer::next_use(ValueId value, std::size_t from) const {
    std::optional<std::size_t> first = next_read(value, from);
    for (const ValueId alias : model_.aliases(value)) {
        if (const auto read = alias == value ? std::nullopt : next_read(alias, from)) {
            first = std::min(*read, first.value_or(*read));
        }
    }
    return first;
}

/// Adds the recomputation of a value, after those of whatever it reads that is gone by then. What
/// is held at the peak anyway, or cannot be recomputed, is held for longer instead.
bool Rematerializer::add_recomputation(Move& move, ValueId value, std::size_t peak_place) const {
    const std::optional<std::size_t> instruction = model_.recomputer(value);
    if (!instruction || places_[deadlines_[*instruction]] < move.before ||
        move.depth >= longest_chain) {
        return false;
    }
    if (std::ranges::count(move.instructions, *instruction) == 0) {
        ++move.depth;
        for (const ValueId input : model_.task({*instruction, true}).reads) {
            if (!next_use(input, move.before) && !next_use(input, peak_place)) {
                add_recomputation(move, input, peak_place);
            }
        }
        move.instructions.push_back(*instruction);
    }
    return true;
}

/// The best first: those that free the most memory for the longest, at the least cost.
std::vector<Rematerializer::Move> Rematerializer::find_moves(std::size_t peak_place) const {
    std::vector<Move> moves;
    for (ValueId value = 0; value < touches_.size(); ++value) {
        // A buffer is freed only if its views are dropped with it.
        const std::vector<ValueId>& aliases = model_.aliases(value);
        const auto next = model_.recomputer(value) && !aliases.empty() ? next_use(value, peak_place)
                                                                       : std::nullopt;
        if (!next || *next == peak_place) {
            continue;
        }
        Move move{.dropped = value, .before = *next};
        if (!std::ranges::all_of(aliases, [&](ValueId alias) {
                return add_recomputation(move, alias, peak_place);
            })) {
            continue;
        }
        // The recomputations that it would join count against it, so that runs of them stay short.
        double cost = 0;
        for (std::size_t place = move.before; place < order_.size() && order_[place].again;
             ++place) {
            cost += model_.task(order_[place]).cost;
        }
        for (const std::size_t instruction : move.instructions) {
            cost += model_.task({instruction, true}).cost;
        }
        move.score = static_cast<double>(model_.size(value)) *
                     static_cast<double>(move.before - peak_place) / cost;
        moves.push_back(std::move(move));
    }
    std::ranges::stable_sort(moves, std::greater<>{}, &Move::score);

    return moves;
}

/// The best moves of which none recomputes from what another drops, nor in the same place.
std::vector<Rematerializer::Move> Rematerializer::independent(const std::vector<Move>& moves,
                                                              std::size_t max) const {
    std::vector<Move> chosen;
    std::set<ValueId> touched;
    std::set<std::size_t> places;
    for (const Move& move : moves) {
        std::vector<ValueId> values{move.dropped};
        for (const std::size_t instruction : move.instructions) {
            const std::vector<ValueId>& reads = model_.task({instruction, true}).reads;
            values.insert(values.end(), reads.begin(), reads.end());
        }
        if (std::ranges::none_of(values, [&](ValueId id) { return touched.contains(id); }) &&
            places.insert(move.before).second) {
            touched.insert(values.begin(), values.end());
            chosen.push_back(move);
        }
        if (chosen.size() == max) {
            break;
        }
    }
    std::ranges::sort(chosen, {}, &Move::before);
    return chosen;
}

/// The moves are in the order of their places. With `merges`, a costly recomputation takes the
/// place of its own next one, and its result is held.
OpOrder Rematerializer::with_moves(std::span<const Move> moves, bool merges) const {
    OpOrder order;
    order.reserve(order_.size() + longest_chain);
    std::vector<bool> brought_forward(is_cheap_.size());
    for (std::size_t place = 0; place < order_.size(); ++place) {
        if (!moves.empty() && moves.front().before == place) {
            for (const std::size_t instruction : moves.front().instructions) {
                order.push_back({instruction, true});
                brought_forward[instruction] = merges && !is_cheap_[instruction];
            }
            moves = moves.subspan(1);
        }
        if (const ScheduledOp scheduled = order_[place];
            scheduled.again && brought_forward[scheduled.instruction]) {
            brought_forward[scheduled.instruction] = false;
        } else {
            order.push_back(scheduled);
        }
    }
    return order;
}

bool Rematerializer::make_if_better(std::span<const Move> moves) {
    for (const bool merges : {true, false}) {
        OpOrder order = with_moves(moves, merges);
        if (OrderCostModel::Profile profile = model_.measure(order);
            badness(profile) < badness(profile_)) {
            order_ = std::move(order);
            profile_ = std::move(profile);
            return true;
        }
    }
    return false;
}

bool Rematerializer::drop_more() {
    if (profile_.cost > slowest * first_cost_ || ++rounds_ > max_rounds) {
        return false;
    }
    index_touches();
    const std::size_t peak_place = std::ranges::max_element(profile_.live) - profile_.live.begin();
    const std::vector<Move> moves = find_moves(peak_place);
    if (const std::size_t together = is_cheap_.size() / instructions_per_move;
        together > 1 && make_if_better(independent(moves, together))) {
        return true;
    }
    return std::ranges::any_of(std::span(moves).first(std::min(moves.size(), max_attempts)),
                               [this](const Move& move) { return make_if_better({&move, 1}); });
}

}  // namespace tidemark
