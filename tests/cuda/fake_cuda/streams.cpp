#include "tests/cuda/fake_cuda/streams.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <optional>
#include <thread>

#include "tests/cuda/fake_cuda/calls.h"
#include "tests/cuda/fake_cuda/memory.h"

namespace tidemark::fake_cuda {

namespace {

struct Capture {
    std::thread::id thread = std::this_thread::get_id();
    std::vector<Work> work;
    bool is_spoilt = false;
};

struct Stream {
    std::deque<Work> queued;
    std::size_t finished = 0;
    bool is_capturing = false;
    Capture capture;

    void add(Work work) {
        if (is_capturing) {
            capture.work.push_back(std::move(work));
        } else {
            queued.push_back(std::move(work));
        }
    }
    std::size_t end() const { return finished + queued.size(); }
    void refuse_if_capturing(const char* complaint) {
        capture.is_spoilt = true;  // a new capture starts unspoilt
        require(!is_capturing, complaint);
    }
    void run_until(std::size_t place) {
        while (finished < place) {
            const Work work = std::move(queued.front());
            queued.pop_front();
            ++finished;
            work();
        }
    }
};

struct Event {
    cudaStream_t stream = nullptr;
    std::size_t place = 0;
};

struct Graph {
    std::vector<Work> work;
};

struct ReadyGraph {
    std::shared_ptr<const std::vector<Work>> work;
};

Stream& stream_at(cudaStream_t stream) {
    require(stream != nullptr, "the default stream is used");
    return Handles<Stream>::at(stream);
}

std::byte* copy_end(const void* address, std::size_t size, bool on_device) {
    if (on_device) {
        return device_bytes(address, size).data();
    }
    require(!is_device_address(address), "a device pointer stands where a host pointer must");
    require(is_pinned(address, size), "the host's memory is not pinned, so the copy would wait");
    return static_cast<std::byte*>(const_cast<void*>(address));
}

}  // namespace

void launch_in(cudaStream_t stream, Work work) {
    counts().launches += is_capturing(stream) ? 0 : 1;
    stream_at(stream).add(std::move(work));
}

bool is_capturing(cudaStream_t stream) {
    return stream_at(stream).is_capturing;
}

void forbid_in_own_capture() {
    for (const auto& [handle, stream] : Handles<Stream>::all()) {
        if (stream->capture.thread == std::this_thread::get_id()) {
            stream->refuse_if_capturing("the call is not allowed during a capture");
        }
    }
}

void wait_for_device() {
    for (const auto& [handle, stream] : Handles<Stream>::all()) {
        stream->refuse_if_capturing("the device is waited for during a capture");
        stream->run_until(stream->end());
    }
}

}  // namespace tidemark::fake_cuda

using namespace tidemark::fake_cuda;

// NOLINTBEGIN(readability-*): the names are NVIDIA's
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    return serve(__func__, cudaErrorInvalidValue, [&] {
        require(flags == cudaStreamNonBlocking, "the stream would wait for the default one");
        Handles<Stream>::make(stream);
    });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
    return serve(__func__, cudaErrorLaunchFailure, [&] {
        Stream& stream = stream_at(handle);
        stream.refuse_if_capturing("the stream is waited for during its capture");
        ++counts().waits;
        stream.run_until(stream.end());
    });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
    return serve(__func__, cudaErrorInvalidResourceHandle, [&] {
        Stream& stream = stream_at(handle);
        stream.refuse_if_capturing("the stream ends during its capture");
        stream.run_until(stream.end());
        Handles<Stream>::end(handle);
    });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
    return serve(__func__, cudaErrorInvalidValue, [&] { Handles<Event>::make(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return serve(__func__, cudaErrorCapturedEvent, [&] {
        stream_at(stream).refuse_if_capturing("the host cannot wait for an event in a capture");
        Handles<Event>::at(event) = {stream, stream_at(stream).end()};
    });
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
    return serve(__func__, cudaErrorLaunchFailure, [&] {
        forbid_in_own_capture();
        // One that was never recorded counts as passed.
        if (const Event& event = Handles<Event>::at(handle); event.stream != nullptr) {
            ++counts().waits;
            stream_at(event.stream).run_until(event.place);
        }
    });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return serve(__func__, cudaErrorInvalidResourceHandle, [&] { Handles<Event>::end(event); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return serve(__func__, cudaErrorInvalidValue, [&] {
        const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
        const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
        require(!overlap({copy_end(to, size, to_device), size},
                         {copy_end(from, size, from_device), size}),
                "the two ends overlap");
        stream_at(stream).add([=] {
            std::memcpy(copy_end(to, size, to_device), copy_end(from, size, from_device), size);
        });
    });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
    return serve(__func__, cudaErrorIllegalState, [&] {
        require(mode == cudaStreamCaptureModeThreadLocal,
                "the mode would bind other threads, or check nothing");
        Stream& stream = stream_at(handle);
        stream.refuse_if_capturing("the stream is being captured already");
        stream.is_capturing = true;
        stream.capture = {};
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
    return serve(__func__, cudaErrorIllegalState, [&] {
        Stream& stream = stream_at(handle);
        require(stream.is_capturing && stream.capture.thread == std::this_thread::get_id(),
                "this thread is not capturing the stream");
        stream.is_capturing = false;
        *graph = nullptr;
        if (stream.capture.is_spoilt) {
            return cudaErrorStreamCaptureInvalidated;
        }
        Handles<Graph>::make(graph).work = std::move(stream.capture.work);
        ++counts().recordings;
        return cudaSuccess;
    });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* ready, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
    return serve(__func__, cudaErrorInvalidValue, [&] {
        auto work = std::make_shared<const std::vector<Work>>(Handles<Graph>::at(graph).work);
        Handles<ReadyGraph>::make(ready).work = std::move(work);
    });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    return serve(__func__, cudaErrorInvalidValue, [&] {
        stream_at(stream).refuse_if_capturing("a graph is launched during a capture");
        stream_at(stream).add([all = Handles<ReadyGraph>::at(ready).work] {
            for (const Work& work : *all) {
                work();
            }
        });
        ++counts().replays;
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return serve(__func__, cudaErrorInvalidValue, [&] { Handles<Graph>::end(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
    return serve(__func__, cudaErrorInvalidValue, [&] { Handles<ReadyGraph>::end(ready); });
}
// NOLINTEND(readability-*)
