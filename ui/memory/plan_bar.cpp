#include "ui/memory/plan_bar.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "engine/blocks/catalogue.h"
#include "engine/model/property_text.h"
#include "ui/document/layout.h"
#include "ui/theme/combo_box.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

const PropertySpec& implementation_spec() {
    return *find_spec(find_block("reversible")->properties, "implementation");
}

QComboBox* make_choice(const PropertySpec& spec, const QString& name) {
    auto* box = new ComboBox;
    box->setObjectName("plan_" + qt(spec.name));
    box->setAccessibleName(name);
    box->setToolTip(tooltip(qt(spec.help)));
    for (const auto& choice : spec.choices) {
        box->addItem(qt(choice));
    }
    return box;
}

QString chosen_in(const Properties& properties, const PropertySpec& spec) {
    const auto stated = properties.find(spec.name);
    return qt(stated != properties.end() ? to_text(stated->second)
                                         : to_text(spec.fallback.value_or("")));
}

void collect_implementations(const Graph& graph, std::set<QString>& found) {
    for (const Node& node : graph.nodes) {
        if (node.type == "reversible") {
            found.insert(chosen_in(node.properties, implementation_spec()));
        }
        for (const auto& [key, list] : node.lists) {
            collect_implementations(list, found);
        }
    }
}

}  // namespace

PlanBar::PlanBar(Document& document)
    : document_(document),
      buffers_(make_choice(*find_spec(memory_section().specs, "buffers"), tr("Buffers"))),
      implementation_label_(make_label(Tone::muted, tr("Reversible blocks"))),
      implementation_(make_choice(implementation_spec(), implementation_label_->text())),
      verdict_(make_label(Tone::muted)),
      offers_(new QHBoxLayout) {
    verdict_->setObjectName("verdict");
    verdict_->setWordWrap(false);
    verdict_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    implementation_label_->setWordWrap(false);
    implementation_->setPlaceholderText(tr("mixed"));
    auto* choices = new QHBoxLayout;
    choices->setSpacing(8);
    for (QWidget* part :
         std::initializer_list<QWidget*>{make_label(Tone::muted, buffers_->accessibleName()),
                                         buffers_, implementation_label_, implementation_}) {
        choices->addWidget(part);
    }
    choices->addWidget(verdict_, 1);
    choices->addStretch();
    offers_->setSpacing(8);
    offers_->addStretch();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(10, 4, 10, 0);
    layout->setSpacing(3);
    layout->addLayout(choices);
    layout->addLayout(offers_);

    connect(&document_, &Document::changed, this, &PlanBar::follow_document);
    connect(buffers_, &QComboBox::textActivated, this, [this](const QString& choice) {
        document_.edit(tr("Set buffers"),
                       [&](Model& model) { model.memory["buffers"] = choice.toStdString(); });
    });
    connect(implementation_, &QComboBox::textActivated, this, [this](const QString& choice) {
        document_.edit(tr("Set implementation"), [&](Model& model) {
            for_each_node(model.graph, [&](Node& node) {
                if (node.type == "reversible") {
                    node.properties["implementation"] = choice.toStdString();
                }
            });
        });
    });
}

void PlanBar::follow_document() {
    const Model& model = document_.model();
    buffers_->setCurrentText(
        chosen_in(model.memory, *find_spec(memory_section().specs, "buffers")));
    std::set<QString> implementations;
    collect_implementations(model.graph, implementations);
    implementation_label_->setVisible(!implementations.empty());
    implementation_->setVisible(!implementations.empty());
    implementation_->setCurrentIndex(
        implementations.size() == 1 ? implementation_->findText(*implementations.begin()) : -1);
    show_verdict(verdict_->text());  // the offers were made from the former model
}

void PlanBar::show_verdict(const QString& text) {
    verdict_->setText(text);
    verdict_->setToolTip(tooltip(text));
    for (QPushButton* button : findChildren<QPushButton*>()) {
        button->hide();
        button->deleteLater();  // it may be what is calling
    }
}

void PlanBar::show_offers(const Offers& offers, const Forecast& forecast) {
    if (!forecast.refusal.empty()) {
        show_verdict((offers.remedies.empty()
                          ? tr("The least peak is %1, or %2 in all, and no smaller batch fits.")
                          : tr("Least peak %1, or %2 in all. These fit:"))
                         .arg(qt(format_bytes_up(forecast.peak_bytes)),
                              qt(format_bytes_up(forecast.least_limit))));
    } else if (offers.largest_batch > 0) {
        show_verdict(tr("It fits, at a predicted %1× the step time.")
                         .arg(forecast.relative_time, 0, 'f', 2));
        add_offer(tr("use the largest batch that fits, %1: changes the numerics")
                      .arg(offers.largest_batch),
                  tr("Set batch"), with_whole_batch(document_.model(), offers.largest_batch));
    }
    for (const Remedy& remedy : offers.remedies) {
        add_offer(tr("%1: %2×").arg(qt(remedy.change)).arg(remedy.relative_time, 0, 'f', 2),
                  tr("Fit the memory"), remedy.model)
            .setToolTip(tooltip(qt(describe(remedy))));
    }
}

QPushButton& PlanBar::add_offer(const QString& text, const QString& description,
                                const Model& changed) {
    auto* button = new QPushButton(text);
    button->setObjectName("offer");
    button->setFont(pixel_font(11));
    button->setMinimumWidth(1);
    button->setToolTip(tooltip(text));
    connect(button, &QPushButton::clicked, this, [this, description, changed] {
        document_.edit(description, [&](Model& model) {
            model = changed;
            place_unplaced(model.graph);
        });
    });
    offers_->insertWidget(offers_->count() - 1, button);
    return *button;
}

}  // namespace tidemark::ui
