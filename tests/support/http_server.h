#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace tidemark::testing {

struct HttpRequest {
    std::string method;
    std::string target;
    /// By their names in lower case.
    std::map<std::string, std::string> headers;
};

struct HttpReply {
    int status = 200;
    std::map<std::string, std::string> headers;
    std::string body;
    /// The connection ends after this much of the body.
    std::size_t sent = std::string::npos;
};

/// Answers one request at a time, on a free port of the loopback interface.
class HttpServer {
public:
    explicit HttpServer(std::function<HttpReply(const HttpRequest&)> answer);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

    const std::string& url() const { return url_; }
    /// Those since the last call.
    std::vector<HttpRequest> take_requests();
    /// Changes what the answers depend on, between two of them.
    void change(const std::function<void()>& edit);

private:
    void serve(int connection);

    std::function<HttpReply(const HttpRequest&)> answer_;
    int listener_;
    std::string url_;
    std::mutex mutex_;
    std::vector<HttpRequest> requests_;
    std::jthread thread_;
};

}  // namespace tidemark::testing
