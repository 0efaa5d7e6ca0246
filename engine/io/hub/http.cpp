#include "engine/io/hub/http.h"

#include <array>
#include <memory>

#include <curl/curl.h>
#include <fmt/format.h>

#include "engine/support/text.h"

namespace tidemark {
namespace {

/// One request, which follows no redirect.
class Transfer {
public:
    /// Without `take`, it asks only for the headers.
    Transfer(const HubSettings& settings, const std::string& url, Bytes offset, BodySink take,
             const Monitor& monitor)
        : take_(std::move(take)), monitor_(monitor) {
        if (!curl_) {
            throw NetworkError("libcurl cannot start");
        }
        const long timeout = (take_ ? settings.download_timeout : settings.head_timeout).count();
        set(CURLOPT_URL, url.c_str());
        set(CURLOPT_PROTOCOLS_STR, settings.endpoint.starts_with("https") ? "https" : "http,https");
        set(CURLOPT_USERAGENT, "tidemark");
        set(CURLOPT_NOBODY, take_ ? 0L : 1L);
        set(CURLOPT_ACCEPT_ENCODING, "identity");
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_CONNECTTIMEOUT, timeout);
        set(CURLOPT_LOW_SPEED_LIMIT, 1L);
        set(CURLOPT_LOW_SPEED_TIME, timeout);
        set(CURLOPT_BUFFERSIZE, static_cast<long>(mebibyte));
        set(CURLOPT_ERRORBUFFER, cause_.data());
        set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
        set(CURLOPT_WRITEDATA, this);
        set(CURLOPT_XFERINFOFUNCTION, &Transfer::should_stop);
        set(CURLOPT_XFERINFODATA, this);
        set(CURLOPT_NOPROGRESS, 0L);
        if (offset > 0) {
            set(CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
        }
        if (!settings.token.empty() && url.starts_with(settings.endpoint + "/")) {
            set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
            set(CURLOPT_XOAUTH2_BEARER, settings.token.c_str());
        }
        if (!settings.certificates.empty()) {
            set(CURLOPT_CAINFO, settings.certificates.c_str());
            set(CURLOPT_PROXY_CAINFO, settings.certificates.c_str());
        }
        if (!settings.http_proxy.empty() && url.starts_with("http:")) {
            set(CURLOPT_PROXY, settings.http_proxy.c_str());
        }
    }
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;

    HttpResponse run() {
        monitor_.check();
        const CURLcode result = curl_easy_perform(curl_.get());
        if (failure_) {
            std::rethrow_exception(failure_);
        }
        monitor_.check();
        if (result != CURLE_OK && (response_.status == 0 || response_.is_success())) {
            throw NetworkError(
                printable(cause_.front() != '\0' ? cause_.data() : curl_easy_strerror(result)));
        }
        read_headers();
        return response_;
    }

    /// Empty unless the response was a redirect.
    std::string next_url() const {
        const char* url = nullptr;
        curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &url);
        return url == nullptr ? "" : url;
    }

private:
    template <class T>
    void set(CURLoption option, T value) {
        if (const CURLcode result = curl_easy_setopt(curl_.get(), option, value);
            result != CURLE_OK) {
            throw NetworkError(curl_easy_strerror(result));
        }
    }

    void read_headers() {
        if (response_.status != 0) {
            return;
        }
        curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &response_.status);
        for (curl_header* header = nullptr;
             (header = curl_easy_nextheader(curl_.get(), CURLH_HEADER, -1, header)) != nullptr;) {
            response_.headers[lower_case(header->name)] = header->value;
        }
    }

    // No exception may pass through libcurl.
    static std::size_t receive(const char* bytes, std::size_t /*one*/, std::size_t size,
                               void* owner) {
        Transfer& self = *static_cast<Transfer*>(owner);
        try {
            self.read_headers();
            if (self.response_.is_success()) {
                self.take_(self.response_, {bytes, size});
            } else if (self.skipped_ += size; self.skipped_ > mebibyte) {
                return 0;
            }
            return size;
        } catch (...) {
            self.failure_ = std::current_exception();
            return 0;
        }
    }

    static int should_stop(void* owner, curl_off_t /*to_receive*/, curl_off_t /*received*/,
                           curl_off_t /*to_send*/, curl_off_t /*sent*/) {
        return static_cast<Transfer*>(owner)->monitor_.stop.stop_requested() ? 1 : 0;
    }

    BodySink take_;
    const Monitor& monitor_;
    HttpResponse response_;
    /// Of the body of an error or a redirect.
    std::size_t skipped_ = 0;
    std::exception_ptr failure_;
    std::array<char, CURL_ERROR_SIZE> cause_{};
    std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
};

HttpResponse follow(const HubSettings& settings, std::string url, Bytes offset,
                    const BodySink& take, const Monitor& monitor) {
    decltype(HttpResponse::headers) of_the_hub;
    for (int hops = 0; hops < 10; ++hops) {
        Transfer transfer(settings, url, offset, take, monitor);
        HttpResponse response = transfer.run();
        for (const char* name : {"x-repo-commit", "x-linked-etag", "x-linked-size"}) {
            if (response.headers.contains(name)) {
                of_the_hub.emplace(name, response.header(name));
            }
        }
        if (url = transfer.next_url(); url.empty() || (!take && of_the_hub.size() == 3)) {
            of_the_hub.merge(response.headers);
            return {url.empty() ? response.status : 200, std::move(of_the_hub)};
        }
    }
    throw NetworkError("the server redirects in circles");
}

}  // namespace

std::string HttpResponse::header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

HttpResponse http_head(const HubSettings& settings, const std::string& url,
                       const Monitor& monitor) {
    return follow(settings, url, 0, {}, monitor);
}

HttpResponse http_get(const HubSettings& settings, const std::string& url, Bytes offset,
                      const BodySink& take, const Monitor& monitor) {
    return follow(settings, url, offset, take, monitor);
}

}  // namespace tidemark
