#pragma once

#include "engine/interop/huggingface/peft.h"

namespace tidemark::interop {

/// Gives a network's weights from a publisher's files, by our names and in our layouts.
class PublishedWeights {
public:
    /// All must outlive it. `adapter` may be null.
    PublishedWeights(const Family& family, StateDict& tensors, PeftAdapter* adapter)
        : family_(&family), tensors_(&tensors), adapter_(adapter) {}

    /// These two go by the published name, with or without the backbone's prefix.
    const TensorType* find(const std::string& name) const;
    Tensor read(const std::string& name);

    /// Why that weight cannot be read; empty if it can.
    std::string fault_of(const Network& network, const std::string& weight,
                         const Shape& shape) const;
    Tensor read(const Network& network, const std::string& weight, const Shape& shape);

private:
    /// As the files spell it; empty if they lack it.
    std::string stored_name(std::string name) const;

    const Family* family_;
    StateDict* tensors_;
    PeftAdapter* adapter_;
};

}  // namespace tidemark::interop
