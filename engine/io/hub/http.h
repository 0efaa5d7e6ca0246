#pragma once

#include <map>

#include "engine/io/hub/hub_settings.h"
#include "engine/support/bytes.h"
#include "engine/support/monitor.h"

namespace tidemark {

/// The server was not reached, broke off or failed. Another try may succeed.
class NetworkError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct HttpResponse {
    long status = 0;
    /// By their names in lower case.
    std::map<std::string, std::string, std::less<>> headers;

    /// Empty if there is none.
    std::string header(std::string_view name) const;
    bool is_success() const { return status / 100 == 2; }
};

// Both follow redirects, send the token only to the endpoint, and throw a NetworkError or Stopped.

/// Stops at a redirect that describes the file, and keeps the hub's headers from the others.
HttpResponse http_head(const HubSettings& settings, const std::string& url, const Monitor& monitor);

/// Asks for the bytes from `offset` on. `take` is given the body of a successful response.
using BodySink = std::function<void(const HttpResponse&, std::string_view)>;
HttpResponse http_get(const HubSettings& settings, const std::string& url, Bytes offset,
                      const BodySink& take, const Monitor& monitor);

}  // namespace tidemark
