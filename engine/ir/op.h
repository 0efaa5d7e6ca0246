#pragma once

#include <compare>
#include <concepts>
#include <memory>
#include <typeinfo>

#include "engine/ir/ops/common.h"

namespace tidemark {

template <class Kind>
auto traits_of(const Kind& kind) -> decltype(OpTraits(kind.traits())) {
    return kind.traits();
}

template <class Kind>
    requires std::same_as<std::remove_const_t<decltype(Kind::traits)>, OpTraits>
OpTraits traits_of(const Kind& kind) {
    return kind.traits;
}

/// See ops/common.h. A struct that leaves out its traits or its cost is no op.
template <class Kind>
concept OpKind = requires(const Kind& kind, const Types& types) {
    { kind.name } -> std::convertible_to<std::string_view>;
    traits_of(kind);
    { kind.infer(types) } -> std::same_as<Types>;
    { kind.flops(types, types) } -> std::same_as<double>;
};

/// Any op, as a value. Copies share their attributes, which never change.
class Op {
public:
    template <class Kind>
        requires(!std::same_as<Kind, Op> && OpKind<Kind>)
    Op(Kind kind) : Op(std::unique_ptr<const Interface>(new Holder<Kind>(std::move(kind)))) {}

    std::string_view name() const { return self_->name; }
    const OpTraits& traits() const { return self_->traits; }
    /// Throws std::logic_error, naming the op and the shapes, if the inputs do not suit it.
    Types infer(const Types& inputs) const;
    double flops(const Types& in, const Types& out) const { return self_->flops(in, out); }

    bool has_gradient_rule() const { return self_->has_gradient_rule; }
    /// Throws std::logic_error if it has none.
    void differentiate(Backward& back) const { self_->differentiate(back); }
    bool is_composite() const { return self_->is_composite; }
    /// Returns the outputs. Throws std::logic_error for a primitive.
    std::vector<ValueId> decompose(Builder& builder, std::span<const ValueId> inputs) const {
        return self_->decompose(builder, inputs);
    }

    template <class Kind>
    bool is() const {
        return self_->name == Kind::name && self_->type == typeid(Kind);
    }
    /// Null for an op of another kind.
    template <class Kind>
    const Kind* get_if() const {
        return is<Kind>() ? static_cast<const Kind*>(self_->attributes()) : nullptr;
    }
    /// Throws std::logic_error for an op of another kind.
    template <class Kind>
    const Kind& get() const {
        const auto* kind = get_if<Kind>();
        if (kind == nullptr) {
            fail(name(), "is not the op that was expected");
        }
        return *kind;
    }

    /// By name, and then by attributes.
    std::partial_ordering operator<=>(const Op& other) const;
    bool operator==(const Op& other) const { return std::is_eq(*this <=> other); }

    /// Throws std::logic_error.
    [[noreturn]] static void fail(std::string_view name, std::string_view fault);

private:
    struct Interface {
        Interface(const std::type_info& of, std::string_view called, OpTraits declared)
            : type(of), name(called), traits(declared) {}
        virtual ~Interface() = default;

        virtual const void* attributes() const = 0;
        virtual Types infer(const Types& inputs) const = 0;
        virtual double flops(const Types& in, const Types& out) const = 0;
        virtual void differentiate(Backward& back) const = 0;
        virtual std::vector<ValueId> decompose(Builder& builder,
                                               std::span<const ValueId> inputs) const = 0;
        /// With an op of the same name.
        virtual std::partial_ordering compare(const Op& other) const = 0;

        const std::type_info& type;
        std::string_view name;
        OpTraits traits;
        bool has_gradient_rule = false;
        bool is_composite = false;
    };

    template <class Kind>
    struct Holder final : Interface {
        static constexpr bool differentiates = requires { &Kind::differentiate; };
        static constexpr bool decomposes = requires { &Kind::decompose; };

        explicit Holder(Kind given)
            : Interface(typeid(Kind), Kind::name, traits_of(given)), kind(std::move(given)) {
            has_gradient_rule = differentiates;
            is_composite = decomposes;
        }

        const void* attributes() const override { return &kind; }
        Types infer(const Types& inputs) const override { return kind.infer(inputs); }
        double flops(const Types& in, const Types& out) const override {
            return kind.flops(in, out);
        }
        void differentiate([[maybe_unused]] Backward& back) const override {
            if constexpr (differentiates) {
                kind.differentiate(back);
            } else {
                fail(name, "has no gradient rule");
            }
        }
        std::vector<ValueId> decompose(
            [[maybe_unused]] Builder& builder,
            [[maybe_unused]] std::span<const ValueId> inputs) const override {
            if constexpr (decomposes) {
                return kind.decompose(builder, inputs);
            } else {
                fail(name, "has no decomposition");
            }
        }
        std::partial_ordering compare(const Op& other) const override {
            return kind <=> other.get<Kind>();
        }

        Kind kind;
    };

    /// Apart, so that no kind instantiates a shared pointer of its own.
    explicit Op(std::unique_ptr<const Interface> self);

    std::shared_ptr<const Interface> self_;
};

/// Some kinds of op, for code that has an overload for each.
template <class... Kinds>
struct OpSet {
    template <class... More>
    using With = OpSet<Kinds..., More...>;

    static constexpr std::size_t size = sizeof...(Kinds);

    static bool contains(const Op& op) { return (op.is<Kinds>() || ...); }

    /// What `visitor` makes of the op as its own kind. Throws std::logic_error if it is none of
    /// these.
    template <class Result, class Visitor>
    static Result visit(const Op& op, const Visitor& visitor) {
        return visit_from<Result, Visitor, Kinds...>(op, visitor);
    }

private:
    template <class Result, class Visitor, class First, class... Rest>
    static Result visit_from(const Op& op, const Visitor& visitor) {
        if (const auto* kind = op.get_if<First>()) {
            return visitor(*kind);
        }
        if constexpr (sizeof...(Rest) > 0) {
            return visit_from<Result, Visitor, Rest...>(op, visitor);
        } else {
            Op::fail(op.name(), "has no implementation here");
        }
    }
};

}  // namespace tidemark
