#include <cmath>

#include "engine/blocks/catalogue.h"
#include "engine/compiler/frontend/flow.h"
#include "engine/compiler/frontend/head_fusion.h"
#include "engine/compiler/frontend/lowerer.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/sequence.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark::detail {

namespace {

template <class Spec>
std::string bind_field(const ByField<Spec>& fields, const Node& block, std::size_t blocks,
                       std::string_view kind) {
    if (fields.size() == 1 && blocks <= 1) {
        return fields.begin()->first;
    }
    if (fields.size() < blocks) {
        reject("the model has {}, but the data has {}",
               counted(static_cast<std::int64_t>(blocks), block.type + " block"),
               counted(std::ssize(fields), kind));
    }
    if (!fields.contains(block.id)) {
        reject("the data has no {} of that name", kind);
    }
    return block.id;
}

}  // namespace

std::optional<Storage> stated_storage(const Properties& properties) {
    const auto stated = properties.find("buffers");
    if (stated == properties.end()) {
        return std::nullopt;
    }
    if (stated->second == "cached") {
        return Storage::cached;
    }
    return stated->second == "fresh" ? Storage::fresh : Storage::shared;
}

Context::Context(Lowerer& lowerer, const Node& node, Scope scope,
                 const std::vector<ValueId>& inputs)
    : lowerer_(lowerer),
      node_(node),
      block_(*find_block(node.type)),
      scope_(std::move(scope)),
      inputs_(inputs),
      origin_{scope_.borrower.empty() ? scope_.path + node.id : scope_.borrower,
              scope_.instance + node.id, stated_storage(node.properties).value_or(scope_.storage)} {
}

bool Context::is_frozen() const {
    const PropertyValue* stated = properties().find("frozen");
    return scope_.frozen || (stated != nullptr && stated->flag());
}

double Context::rate_factor() const {
    return scope_.rate_factor * properties().get("lr_factor", &PropertyValue::number).value_or(1);
}

std::int64_t Context::list_channels() const {
    if (scope_.input) {
        return shape(*scope_.input).at(1);
    }
    if (lowerer_.input_blocks_.size() > 1) {
        reject(R"("in" has no meaning outside a nested list, as the model has several inputs)");
    }
    return lowerer_.input_channels_;
}

std::string Context::field() const {
    const DataSpec* data = lowerer_.data_;
    if (data == nullptr) {
        return node_.id;
    }
    return node_.type == "input"
               ? bind_field(data->inputs, node_, lowerer_.input_blocks_.size(), "input")
               : bind_field(data->targets, node_, lowerer_.before_targets_.size(), "target");
}

const TensorType* Context::data_input() const {
    return lowerer_.data_ == nullptr ? nullptr : &lowerer_.data_->inputs.at(field());
}

const TargetSpec* Context::data_target() const {
    const DataSpec* data = lowerer_.data_;
    if (data != nullptr && node_.type == "output") {
        return &data->targets.at(field());
    }
    if (data == nullptr || data->targets.empty()) {
        return nullptr;
    }
    if (data->targets.size() == 1) {
        return &data->targets.begin()->second;
    }
    const std::string top = origin_.block.substr(0, origin_.block.find('.'));
    std::vector<const TargetSpec*> reached;
    for (const auto& [output, before] : lowerer_.before_targets_) {
        if (before.contains(top) && data->targets.contains(output)) {
            reached.push_back(&data->targets.at(output));
        }
    }
    if (reached.size() != 1) {
        reject("cannot take its size from the data, as it leads to {} of its several targets",
               reached.size());
    }
    return reached.front();
}

std::int64_t Context::data_vocabulary() const {
    return lowerer_.data_ == nullptr
               ? 0
               : lowerer_.data_->description.of(program().values[input()].name).vocabulary;
}

std::optional<ValueId> Context::positions_of(ValueId value) const {
    const auto found = lowerer_.done_.positions.find(value);
    return found == lowerer_.done_.positions.end() ? std::nullopt : std::optional(found->second);
}

void Context::set_positions(ValueId value, ValueId positions) {
    lowerer_.done_.positions[value] = positions;
}

std::vector<ValueId> Context::emit_all(Op op, std::vector<ValueId> operands) {
    auto outputs = program().emit(std::move(op), operands, origin_);
    for (const ValueId operand : operands) {
        if (const std::optional<ValueId> positions = positions_of(operand);
            positions && !outputs.empty() && shape(outputs.front()).size() == 3 &&
            shape(outputs.front()).back() == shape(*positions).back()) {
            lowerer_.done_.positions.try_emplace(outputs.front(), *positions);
        }
    }
    if (!scope_.used) {
        program().instructions.pop_back();  // only the shapes are wanted
    }
    return outputs;
}

ValueId Context::weight(std::string_view name, Role role, Shape sizes, Initializer first) {
    const std::string full_name = fmt::format("{}{}.{}", scope_.weights, node_.id, name);
    const std::int64_t parameters = role == Role::statistic ? 0 : element_count(sizes);
    lowerer_.parameter_count_ += scope_.records_info ? parameters : 0;
    weights_[full_name] = sizes;
    if (const auto known = lowerer_.weights_.find(full_name); known != lowerer_.weights_.end()) {
        if (shape(known->second) != sizes) {
            reject("needs '{}' to be {} here, but it is {} where it is also used", full_name,
                   to_string(sizes), to_string(shape(known->second)));
        }
        return known->second;
    }
    const ValueId declared = program().declare({.type = {std::move(sizes)},
                                                .role = is_frozen() ? Role::frozen : role,
                                                .name = full_name,
                                                .initializer = first,
                                                .rate_factor = static_cast<float>(rate_factor())});
    if (scope_.used) {
        lowerer_.weights_[full_name] = declared;
        lowerer_.done_.parameters += parameters;
    }
    return declared;
}

ValueId Context::tied_weight(const std::string& id) {
    const Node* owner = scope_.graph->find(id);
    const std::string name = fmt::format("{}{}.weight", scope_.weights, id);
    if (owner == nullptr || owner->type != "embedding" || !lowerer_.weights_.contains(name)) {
        reject("is tied to '{}', which is no embedding before it in its list", id);
    }
    return lowerer_.weights_.at(name);
}

ValueId Context::lower_list(std::string_view list, std::int64_t repeat, ValueId x) {
    const std::string_view stated = node_.lists.contains(list) ? list : block_.lists.front();
    Scope inner = scope_;
    inner.graph = &node_.lists.find(stated)->second;
    inner.path = list_prefix(scope_.path + node_.id, stated);
    inner.weights = list_prefix(fmt::format("{}{}.{}", scope_.weights, node_.id, repeat), list);
    inner.instance = list_prefix(fmt::format("{}.{}", origin_.instance, repeat), list);
    inner.input = x;
    inner.frozen = is_frozen();
    inner.rate_factor = rate_factor();
    inner.storage = origin_.storage;
    std::vector results{inner.graph->result};
    std::erase(results, "");
    if (const auto result = lowerer_.lower_graph(inner, results)) {
        return *result;
    }
    throw AlreadyReported{};
}

ValueId Context::lower_as(const std::string& id, std::string_view type,
                          ValueId (*lower)(BlockContext&)) {
    const Node* owner = scope_.graph->find(id);
    if (owner == nullptr || owner->type != type) {
        std::vector<std::string_view> candidates;
        for (const Node& node : scope_.graph->nodes) {
            if (node.type == type) {
                candidates.push_back(node.id);
            }
        }
        throw InputError(candidates.empty()
                             ? fmt::format("its list has no {} block '{}'", type, id)
                             : unknown_name(fmt::format("{} block", type), id, candidates));
    }
    if (lowerer_.malformed_.contains(scope_.path + id)) {
        throw AlreadyReported{};
    }
    Scope borrowed = scope_;
    borrowed.borrower = origin_.block;
    borrowed.records_info =
        scope_.used && scope_.records_info && lowerer_.lent_.erase(scope_.instance + id) > 0;
    Context context(lowerer_, *owner, borrowed, inputs_);
    context.origin_ = origin_;
    const ValueId output = lower(context);
    if (borrowed.records_info) {
        const Shape sample = without_batch(shape(output));
        lowerer_.record(scope_.path + id, {.inputs = {sample}, .output = sample});
    }
    return output;
}

void Context::resolve(std::string_view property, PropertyValue value) {
    resolved_.emplace(property, std::move(value));
}

ValueId Context::declare_input(TensorType type) {
    if (scope_.used || lowerer_.input_channels_ == 0) {
        lowerer_.input_channels_ = type.shape.at(0);
    }
    type.shape = with_batch(batch(), type.shape);
    // One that leads nowhere gets no buffer.
    const ValueId value = program().declare({.type = std::move(type),
                                             .role = scope_.used ? Role::input : Role::activation,
                                             .name = field(),
                                             .is_batched = true});
    if (scope_.used) {
        signature().inputs.push_back({node_.id, value});
    }
    if (holds_tokens(value)) {
        if (lowerer_.mixes_) {
            reject("tokens cannot be mixed, and so cannot go with 'mixup'");
        }
        set_positions(value, emit(ops::Positions{}, {value}));
    }
    return value;
}

void Context::declare_output(OutputFormat format, std::optional<Criterion> criterion) {
    ModelOutput output{node_.id, input(), format};
    if (criterion) {
        output.criterion = std::move(*criterion);
        auto [loss, sums] = output.criterion.metrics == MetricKind::likelihood
                                ? emit_flow(output)
                                : emit_criterion(output);
        output.sums = std::move(sums);
        if (output.criterion.weight != 1) {
            loss = emit(ops::Rescale{output.criterion.weight}, {loss});
        }
        signature().loss =
            signature().outputs.empty() ? loss : emit(ops::add, {signature().loss, loss});
    }
    signature().outputs.push_back(std::move(output));
}

LossValues Context::emit_criterion(ModelOutput& output) {
    Criterion& criterion = output.criterion;
    criterion.is_mixed = lowerer_.mixes_;
    if (criterion.is_mixed && criterion.adds_dice) {
        reject("a Dice score needs one class for each position, and so cannot go with 'mixup'");
    }
    const ValueId target =
        output.target.emplace(program().declare({.type = criterion.target_for(shape(input())),
                                                 .role = Role::input,
                                                 .name = field(),
                                                 .is_batched = true}));
    const bool has_tiles = lowerer_.data_ != nullptr && lowerer_.data_->fit == Fit::patches;
    if (std::optional<LossValues> fused = has_tiles && !is_training()
                                              ? std::nullopt
                                              : fuse_head(program(), output, is_training())) {
        return *std::move(fused);
    }
    Builder builder(program(), origin_);
    LossValues values = emit_loss(builder, criterion, input(), target);
    if (lowerer_.mode_ == Mode::evaluation && !has_tiles) {
        output.metrics = emit_metrics(builder, criterion, input(), target);
    }
    return values;
}

LossValues Context::emit_flow(ModelOutput& output) {
    const FlowPath path = trace_flow(program(), lowerer_.done_.units, input());
    if (!path.obstacle.empty()) {
        lowerer_.report(Severity::error, path.obstacle, std::string(no_inverse));
        throw AlreadyReported{};
    }
    // Normalising is a step of the flow too.
    double log_deviation = 0;
    if (const DataSpec* data = lowerer_.data_) {
        const auto& deviations =
            data->description.of(program().values[path.input].name).normalization.deviation;
        for (const double deviation : deviations) {
            log_deviation += std::log(deviation) / static_cast<double>(deviations.size());
        }
    }
    Builder builder(program(), origin_);
    const ValueId each = emit_negative_log_likelihood(builder, path, input(), log_deviation);
    if (lowerer_.mode_ == Mode::evaluation) {
        output.metrics = {each};
    }
    const std::vector mean = builder.emit_all(ops::MeanDistance{ops::Distance::difference},
                                              {each, builder.emit(ops::Fill{shape(each), 0}, {})});
    return {mean[0], {mean[1]}};
}

ValueId Context::declare_rng_key() {
    std::optional<ValueId>& rng_key = signature().rng_key;
    return rng_key ? *rng_key
                   : rng_key.emplace(program().declare(
                         {{{ops::Dropout::key_size}, DType::i32}, Role::input, "rng_key"}));
}

void Context::add_unit(ReversibleUnit unit) {
    if (!scope_.used) {
        return;
    }
    if (unit.joined) {
        lowerer_.halves_[*unit.joined] = unit.output;
    }
    unit.origin = origin_;
    lowerer_.done_.units.push_back(std::move(unit));
}

std::optional<Halves> Context::halves_of(ValueId joined) const {
    const auto found = lowerer_.halves_.find(joined);
    return found == lowerer_.halves_.end() ? std::nullopt : std::optional(found->second);
}

BlockInfo Context::info(ValueId output) const {
    BlockInfo found{origin_.instance, {}, without_batch(shape(output)), weights_};
    for (const ValueId value : inputs_) {
        found.inputs.push_back(without_batch(shape(value)));
    }
    return found;
}

}  // namespace tidemark::detail
