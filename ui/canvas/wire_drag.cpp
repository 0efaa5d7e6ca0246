#include "ui/canvas/wire_drag.h"

#include <QGuiApplication>
#include <QPen>
#include <utility>

#include "engine/model/edits.h"
#include "ui/canvas/commands.h"
#include "ui/theme/labels.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

std::unique_ptr<WireDrag> WireDrag::start(GraphScene& scene, QPointF point, double reach) {
    const auto is_near = [&](QPointF port) { return QLineF(port, point).length() <= reach; };
    for (const auto& [id, item] : scene.blocks()) {
        if (item->card().has_output && is_near(item->output_port())) {
            return std::make_unique<WireDrag>(scene, id, "", std::nullopt);
        }
        if (item->card().has_input && is_near(item->input_port())) {
            std::optional<Wire> last;
            for (const auto& wire : scene.wires()) {
                last = wire->wire().reader == id ? wire->wire() : last;
            }
            return last ? std::make_unique<WireDrag>(scene, last->source, "", last)
                        : std::make_unique<WireDrag>(scene, "", id, std::nullopt);
        }
    }
    return nullptr;
}

WireDrag::WireDrag(GraphScene& scene, std::string source, std::string reader,
                   std::optional<Wire> lifted)
    : scene_(scene),
      from_source_(!source.empty()),
      source_(std::move(source)),
      reader_(std::move(reader)),
      lifted_(std::move(lifted)) {
    line_.setZValue(3);
    refusal_.setText(QObject::tr("would close a cycle"));
    refusal_.setFont(pixel_font(12, QFont::DemiBold));
    refusal_.setFlag(QGraphicsItem::ItemIgnoresTransformations);
    refusal_.hide();
    scene_.addItem(&line_);
}

WireDrag::~WireDrag() {
    show_lifted(true);
}

void WireDrag::move_to(QPointF point, const Graph& graph) {
    const BlockItem& anchor = *scene_.block(from_source_ ? source_ : reader_);
    moved_ = lifted_ || !anchor.body().adjusted(-8, -14, 8, 14).contains(point);
    show_lifted(false);
    const std::string& fixed = from_source_ ? source_ : reader_;
    std::string& loose = from_source_ ? reader_ : source_;
    loose.clear();
    for (const auto& [id, item] : scene_.blocks()) {
        const bool has_port = from_source_ ? item->card().has_input : item->card().has_output;
        if (has_port && id != fixed && item->body().adjusted(-8, -14, 8, 14).contains(point)) {
            loose = id;
        }
    }
    const Theme& theme = Theme::of(QGuiApplication::palette());
    const bool refused = !loose.empty() && would_form_cycle(graph, source_, reader_);
    refusal_.setVisible(refused);
    if (refused) {
        refusal_.setBrush(theme.error);
        refusal_.setPos(scene_.block(loose)->body().right() + 8, point.y() - 8);
    }
    line_.setPen(
        QPen(refused ? theme.error : theme.accent, 2, refused ? Qt::DashLine : Qt::SolidLine));
    line_.setPath(direct_route(source_.empty() ? point : scene_.block(source_)->output_port(),
                               reader_.empty() ? point : scene_.block(reader_)->input_port())
                      .path);
}

std::optional<Wire> WireDrag::drop(Document& document) const {
    if (moved_ && !lifted_ && (source_.empty() || reader_.empty())) {
        return Wire{source_, reader_};
    }
    if (moved_) {
        commands::rewire(document, lifted_, source_, reader_);
    }
    return std::nullopt;
}

void WireDrag::show_lifted(bool visible) const {
    for (const auto& item : scene_.wires()) {
        if (lifted_ && item->wire().reader == lifted_->reader &&
            item->wire().place == lifted_->place) {
            item->setVisible(visible);
        }
    }
}

}  // namespace tidemark::ui
