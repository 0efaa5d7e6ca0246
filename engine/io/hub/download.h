#pragma once

#include "engine/io/hub/http.h"

namespace tidemark {

struct RemoteFile {
    std::string url;
    /// Its SHA-256, or git's SHA-1 of it. With any other, only the size is checked.
    std::string etag;
    Bytes size = 0;
};

/// Goes on from what `file`.incomplete holds, which becomes `file` once it is whole and checked.
/// `check` throws for a response that is no success. Also throws a NetworkError, Stopped or
/// std::system_error.
void download(const HubSettings& settings, const RemoteFile& remote,
              const std::filesystem::path& file,
              const std::function<void(const HttpResponse&)>& check, const Monitor& monitor);

}  // namespace tidemark
