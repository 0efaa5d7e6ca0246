#include "tests/support/http_server.h"

#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/support/text.h"

namespace tidemark::testing {

HttpServer::HttpServer(std::function<HttpReply(const HttpRequest&)> answer)
    : answer_(std::move(answer)), listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    if (::bind(listener_, generic, size) != 0 || ::listen(listener_, 8) != 0 ||
        ::getsockname(listener_, generic, &size) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot listen");
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this] {
        for (int connection = 0; (connection = ::accept(listener_, nullptr, nullptr)) >= 0;) {
            serve(connection);
            ::close(connection);
        }
    });
}

HttpServer::~HttpServer() {
    ::shutdown(listener_, SHUT_RDWR);
    thread_.join();
    ::close(listener_);
}

std::vector<HttpRequest> HttpServer::take_requests() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(requests_, {});
}

void HttpServer::change(const std::function<void()>& edit) {
    const std::scoped_lock lock(mutex_);
    edit();
}

void HttpServer::serve(int connection) {
    std::string head;
    for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
        if (::read(connection, &byte, 1) != 1) {
            return;
        }
    }
    const std::vector<std::string_view> words = split(head, ' ');
    HttpRequest request{std::string(words.at(0)), std::string(words.at(1))};
    for (const std::string_view line : split(head, '\n')) {
        if (const std::size_t colon = line.find(": "); colon != std::string_view::npos) {
            request.headers[lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 2));
        }
    }
    HttpReply reply;
    change([&] { reply = answer_(requests_.emplace_back(request)); });
    std::string text = fmt::format("HTTP/1.1 {} \r\nConnection: close\r\nContent-Length: {}\r\n",
                                   reply.status, reply.body.size());
    for (const auto& [name, value] : reply.headers) {
        text += fmt::format("{}: {}\r\n", name, value);
    }
    text += "\r\n" + reply.body.substr(0, request.method == "HEAD" ? 0 : reply.sent);
    ::send(connection, text.data(), text.size(), MSG_NOSIGNAL);
}

}  // namespace tidemark::testing
