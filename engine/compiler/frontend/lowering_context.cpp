#include "engine/blocks/catalogue.h"
#include "engine/compiler/frontend/lowerer.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark::detail {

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
    const ValueId declared = program().declare(
        {{std::move(sizes)}, is_frozen() ? Role::frozen : role, full_name, first});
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
    inner.storage = origin_.storage;
    if (const auto result = lowerer_.lower_graph(inner, inner.graph->result)) {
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

ValueId Context::declare_input(Shape sizes) {
    return signature().input = program().declare({.type = {std::move(sizes)},
                                                  .role = Role::input,
                                                  .name = "input",
                                                  .is_batched = true});
}

ValueId Context::declare_target(TensorType type) {
    return signature().target = program().declare({.type = std::move(type),
                                                   .role = Role::input,
                                                   .name = "target",
                                                   .is_batched = true});
}

ValueId Context::declare_rng_key() {
    std::optional<ValueId>& rng_key = signature().rng_key;
    return rng_key ? *rng_key
                   : rng_key.emplace(program().declare(
                         {{{ops::Dropout::key_size}, DType::i32}, Role::input, "rng_key"}));
}

void Context::set_prediction(ValueId prediction, OutputFormat output_format) {
    signature().prediction = prediction;
    signature().output_format = output_format;
}

void Context::set_loss(ValueId loss, std::vector<ValueId> sums, Criterion criterion) {
    signature().loss = loss;
    signature().sums = std::move(sums);
    signature().criterion = std::move(criterion);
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
