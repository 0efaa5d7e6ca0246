#include "engine/blocks/catalogue.h"
#include "engine/compiler/frontend/lowerer.h"
#include "engine/ir/ops/elementwise.h"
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
               : bind_field(data->targets, node_, lowerer_.output_blocks_.size(), "target");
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
    if (data->targets.size() > 1) {
        reject("cannot take its size from the data, which has several targets");
    }
    return &data->targets.begin()->second;
}

std::vector<ValueId> Context::emit_all(Op op, std::vector<ValueId> operands) {
    auto outputs = program().emit(std::move(op), std::move(operands), origin_);
    if (!scope_.used) {
        program().instructions.pop_back();  // only the shapes are wanted
    }
    return outputs;
}

ValueId Context::weight(std::string_view name, Role role, Shape sizes, Initializer first) {
    const std::string full_name = fmt::format("{}{}.{}", scope_.weights, node_.id, name);
    const std::int64_t parameters = role == Role::parameter ? element_count(sizes) : 0;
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
    return value;
}

void Context::declare_output(OutputFormat format, std::optional<Criterion> criterion) {
    ModelOutput output{node_.id, input(), format};
    if (criterion) {
        criterion->is_mixed = lowerer_.mixes_;
        if (criterion->is_mixed && criterion->adds_dice) {
            reject("a Dice score needs one class for each position, and so cannot go with 'mixup'");
        }
        const ValueId target = program().declare({.type = criterion->target_for(shape(input())),
                                                  .role = Role::input,
                                                  .name = field(),
                                                  .is_batched = true});
        Builder builder(program(), origin_);
        const auto [loss, sums] = emit_loss(builder, *criterion, input(), target);
        signature().loss =
            signature().outputs.empty() ? loss : builder.emit(ops::add, {signature().loss, loss});
        const bool has_tiles = lowerer_.data_ != nullptr && lowerer_.data_->fit == Fit::patches;
        if (lowerer_.mode_ == Mode::evaluation && !has_tiles) {
            output.metrics = emit_metrics(builder, *criterion, input(), target);
        }
        output.target = target;
        output.criterion = std::move(*criterion);
        output.sums = sums;
    }
    signature().outputs.push_back(std::move(output));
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
