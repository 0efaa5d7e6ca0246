#include "engine/io/hub/download.h"

#include <QCryptographicHash>
#include <fstream>
#include <thread>

#include <fmt/format.h>

#include "engine/io/hub/hub_cache.h"
#include "engine/support/files.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

bool has_checksum(const fs::path& file, const RemoteFile& remote, const Monitor& monitor) {
    const bool is_in_git = is_hex(remote.etag, 40);
    if (!is_in_git && !is_hex(remote.etag, 64)) {
        return true;
    }
    QCryptographicHash hash(is_in_git ? QCryptographicHash::Sha1 : QCryptographicHash::Sha256);
    if (is_in_git) {
        hash.addData(fmt::format("blob {}{}", remote.size, '\0'));
    }
    std::ifstream stream(file, std::ios::binary);
    for (std::string chunk(mebibyte, '\0'); stream;) {
        monitor.check();
        stream.read(chunk.data(), std::ssize(chunk));
        hash.addData(QByteArrayView(chunk.data(), stream.gcount()));
    }
    return hash.result().toHex().toStdString() == remote.etag;
}

class Download {
public:
    Download(const HubSettings& settings, const RemoteFile& remote, const fs::path& path,
             const std::function<void(const HttpResponse&)>& check, const Monitor& monitor)
        : settings_(settings),
          remote_(remote),
          path_(path),
          check_(check),
          monitor_(monitor),
          file_(path, NewFile::Opening::extend),
          done_(static_cast<Bytes>(fs::file_size(path))) {}

    /// Returns whether the file is right.
    bool run() {
        if (done_ > remote_.size) {
            start_again();
        }
        const bool is_resumed = done_ > 0;
        if (complete()) {
            return true;
        }
        // What an earlier download left may have been wrong.
        start_again();
        return is_resumed && complete();
    }

private:
    void start_again() {
        file_.truncate(0);
        done_ = 0;
    }

    bool complete() {
        constexpr int max_fruitless = 3;
        monitor_.report(done_, remote_.size);
        Bytes furthest = done_;
        for (int fruitless = 0; done_ < remote_.size; furthest = std::max(furthest, done_)) {
            try {
                request_rest();
            } catch (const NetworkError&) {
                if (fruitless = done_ > furthest ? 0 : fruitless + 1; fruitless == max_fruitless) {
                    throw;
                }
                std::this_thread::sleep_for(fruitless * std::chrono::milliseconds(250));
            }
        }
        file_.flush_to_disk();
        return has_checksum(path_, remote_, monitor_);
    }

    void request_rest() {
        bool is_first = true;
        const auto take = [&](const HttpResponse& response, std::string_view bytes) {
            if (std::exchange(is_first, false)) {
                begin(response);
            }
            if (std::ssize(bytes) > remote_.size - done_) {
                start_again();
                throw NetworkError("the server sent more than the file's size");
            }
            file_.append(bytes);
            monitor_.report(done_ += std::ssize(bytes), remote_.size);
        };
        const HttpResponse response = http_get(settings_, remote_.url, done_, take, monitor_);
        if (response.status == 416) {  // it will not resume
            start_again();
        } else if (!response.is_success()) {
            check_(response);
        }
        if (done_ < remote_.size) {
            throw NetworkError(fmt::format("the server sent {} of {} bytes", done_, remote_.size));
        }
    }

    void begin(const HttpResponse& response) {
        if (response.status != 206) {
            start_again();
        } else if (!response.header("content-range").starts_with(fmt::format("bytes {}-", done_))) {
            start_again();
            throw NetworkError("the server sent another part than was asked for");
        }
    }

    const HubSettings& settings_;
    const RemoteFile& remote_;
    const fs::path& path_;
    const std::function<void(const HttpResponse&)>& check_;
    const Monitor& monitor_;
    NewFile file_;
    Bytes done_;
};

}  // namespace

void download(const HubSettings& settings, const RemoteFile& remote, const fs::path& file,
              const std::function<void(const HttpResponse&)>& check, const Monitor& monitor) {
    const fs::path partial = file.string() + ".incomplete";
    fs::create_directories(file.parent_path());
    if (!Download(settings, remote, partial, check, monitor).run()) {
        fs::remove(partial);
        throw NetworkError("what arrived does not have the file's checksum, and was discarded");
    }
    fs::rename(partial, file);
}

}  // namespace tidemark
