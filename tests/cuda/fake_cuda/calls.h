#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string_view>

#include "tests/cuda/fake_cuda/machine.h"

namespace tidemark::fake_cuda {

struct Fault : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* complaint) {
    if (!holds) {
        throw Fault(complaint);
    }
}

std::recursive_mutex& call_mutex();
void note_fault(std::string_view call, const Fault& fault);

/// Runs the body of one call. It gives a status or, for success, nothing; a fault gives `failure`.
template <class Status, class Body>
Status serve(std::string_view call, Status failure, const Body& body) {
    const std::scoped_lock lock(call_mutex());
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return Status{};
        } else {
            return body();
        }
    } catch (const Fault& fault) {
        note_fault(call, fault);
        return failure;
    }
}

/// The live objects behind one kind of handle.
template <class Object>
class Handles {
public:
    template <class Handle>
    static Object& make(Handle* handle) {
        auto object = std::make_unique<Object>();
        *handle = reinterpret_cast<Handle>(object.get());
        ++counts().held;
        return *(all()[*handle] = std::move(object));
    }
    static Object& at(const void* handle) {
        const auto found = all().find(handle);
        require(found != all().end(), "the handle is null, ended or of another kind");
        return *found->second;
    }
    static void end(const void* handle) {
        at(handle);
        all().erase(handle);
        --counts().held;
    }
    static std::map<const void*, std::unique_ptr<Object>>& all() {
        static std::map<const void*, std::unique_ptr<Object>> objects;
        return objects;
    }
};

}  // namespace tidemark::fake_cuda
