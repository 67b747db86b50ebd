// `datafs browse`: who may ask, and HTTP. Only this file knows cpp-httplib.
#include <httplib.h>
#include <sys/random.h>

#include <fmt/ranges.h>

#include <ctime>

#include "shell/browse/assets.hpp"
#include "shell/browse/explorer.hpp"
#include "shell/browse/long_views.hpp"
#include "shell/browse/module.hpp"
#include "shell/terminal.hpp"

namespace datafs::shell {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* loopback = "127.0.0.1";
// The page that takes one, and the option that names it afterwards.
constexpr const char* long_view = "long-view";

std::string new_token() {
  std::array<unsigned char, 16> bytes{};
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) doing("make", "a token", fail_errno);
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// In a time that does not tell how much of a guess was right.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  int difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= text[i] ^ secret[i];
  return difference == 0;
}

// A page elsewhere can point its own name at this machine, but cannot send one of these. A tunnel may change the port.
bool is_local(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  if (colon != std::string_view::npos && host.find_first_not_of("0123456789", colon + 1) == std::string_view::npos)
    host = host.substr(0, colon);
  return host == loopback || host == "localhost" || host == "[::1]";
}

// Through a provider, because cpp-httplib would compress a plain body, which over loopback only costs time.
void send(Response& response, const std::string& type, const InputFile& content) {
  if (content.size() == 0) return response.set_content("", type);
  response.set_content_provider(
      content.size(), type, [content](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
        try {
          const std::string piece = content.read(offset, std::min<std::size_t>(length, 1 << 20));
          return !piece.empty() && sink.write(piece.data(), piece.size());
        } catch (const std::exception&) {
          return false;  // the browser sees that the download is short
        }
      });
}

void send_text(Response& response, int status, const std::string& type, std::string text) {
  response.status = status;
  send(response, type + "; charset=utf-8", InputFile("the answer", std::move(text)));
}

void send_download(Response& response, const Explorer::Download& download) {
  std::string encoded;
  for (const char byte : download.name) encoded += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  response.status = 200;
  response.set_header("Content-Disposition", "attachment; filename*=UTF-8''" + encoded);
  send(response, "application/octet-stream", download.content);
}

// Tells the page how many milliseconds to wait before it asks such a question again of its own accord. So following a
// job takes at most a thirtieth of a core, however much a view has to read.
class Pause {
 public:
  explicit Pause(Response& response) : response_(response) {}
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() {
    constexpr std::clock_t rest_per_work = 30;
    const std::clock_t milliseconds = rest_per_work * (std::clock() - start_) / (CLOCKS_PER_SEC / 1000);
    response_.set_header("Datafs-Pause", std::to_string(milliseconds));
  }

 private:
  Response& response_;
  std::clock_t start_ = std::clock();
};

class Site {
 public:
  explicit Site(const Call& browse) : explorer_(browse.path(browse.operands.front()), browse) {}

  /// What goes wrong is an answer too.
  void respond(std::string_view name, const Request& request, Response& response) try {
    if (const auto asset = find_asset(name.empty() ? "index.html" : name)) {
      const char* type = name.ends_with(".js") ? "text/javascript" : name.ends_with(".css") ? "text/css" : "text/html";
      return send_text(response, 200, type, std::string(*asset));
    }
    if (name == long_view) return send_text(response, 200, "text/plain", long_views_.remember(request.body));
    const Call call = call_of(request);
    if (name == "download") return send_download(response, explorer_.download(call));
    if (name != "image") return answer(name, call, response);
    const Explorer::Download image = explorer_.image(call);
    response.status = 200;
    send(response, image.name, image.content);
  } catch (const std::exception& error) {
    send_text(response, 400, "text/plain", printable(with_flags(error.what())));
  }

 private:
  Call call_of(const Request& request) {
    Call call;
    for (const auto& [option, value] : request.params) call.options[option].push_back(value);
    if (auto number = call.options.extract(long_view)) call.options.merge(long_views_.recall(number.mapped().back()));
    return call;
  }

  void answer(std::string_view question, const Call& call, Response& response) {
    const std::lock_guard lock(turn_);
    const Pause pause(response);
    if (const std::optional<Meta> answer = explorer_.answer(question, call)) {
      send_text(response, 200, "application/json", to_json(*answer));
    } else {
      send_text(response, 404, "text/plain", "There is no such page.");
    }
  }

  Explorer explorer_;
  LongViews long_views_;
  std::mutex turn_;  // so that no question counts the work of another as its own
};

int serve(const Call& call) {
  const std::size_t wanted = call.count("port", 0);
  if (wanted > 0xFFFF) throw UsageError(fmt::format("there is no port {}", wanted));
  Site site(call);
  const std::string prefix = '/' + new_token() + '/';

  httplib::Server server;
  server.set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "no-referrer"},
       {"Cache-Control", "no-store"}});
  // The default would let another program listen on the same port, and so be sent the token.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(LongViews::most_bytes);
  server.Post(prefix + long_view,
              [&](const Request& request, Response& response) { site.respond(long_view, request, response); });
  server.set_pre_routing_handler([&](const Request& request, Response& response) {
    if (!is_local(request.get_header_value("Host")) || !starts_with_secret(request.path, prefix)) {
      send_text(response, 403, "text/plain", "Use the address that `datafs browse` printed.");
    } else if (request.method == "POST" && request.path == prefix + long_view) {
      return httplib::Server::HandlerResponse::Unhandled;  // its body is yet to be read
    } else if (request.method != "GET") {
      send_text(response, 405, "text/plain", "The browser only reads.");
    } else if (request.has_header("Range")) {
      send_text(response, 400, "text/plain", "The data may change between requests, so only whole answers are given.");
    } else {
      site.respond(std::string_view(request.path).substr(prefix.size()), request, response);
    }
    return httplib::Server::HandlerResponse::Handled;
  });

  int port = static_cast<int>(wanted);
  if (wanted == 0 ? (port = server.bind_to_any_port(loopback)) < 0 : !server.bind_to_port(loopback, port))
    doing("listen on", fmt::format("{}:{}", loopback, wanted), fail_errno);
  print(fmt::format("http://{}:{}{}\n", loopback, port, prefix));
  flush_output();
  return server.listen_after_bind() ? done : failed;
}

}  // namespace
}  // namespace datafs::shell

int (*const datafs_browse)(const datafs::shell::Call&) = datafs::shell::serve;
