#include "ui/inspector/settings_pages.h"

#include <QFileDialog>
#include <QGridLayout>
#include <QLabel>
#include <QMenu>
#include <QPushButton>
#include <QVBoxLayout>

#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/document/examples.h"
#include "ui/inspector/property_form.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

void set_setting(Document& document, const Section& section, const std::string& name,
                 const std::optional<PropertyValue>& value) {
    document.edit(QObject::tr("Set %1").arg(qt(name)),
                  [&](Model& model) { set_property(model.*section.stated, name, value); });
}

PropertyForm* make_form(Document& document, const Section& section) {
    auto* form = new PropertyForm(section.specs);
    QObject::connect(form, &PropertyForm::edited, &document,
                     [&](const std::string& name, const auto& value) {
                         set_setting(document, section, name, value);
                     });
    QObject::connect(&document, &Document::changed, form, [form, &document, &section] {
        form->display({&(document.model().*section.stated)});
        if (&section != &data_section()) {
            form->adapt_to({&(document.model().*section.stated)}, nullptr);
        }
    });
    return form;
}

QString describe(const Analyzer& analyzer) {
    if (analyzer.is_loading()) {
        return QObject::tr("Loading…");
    }
    if (!analyzer.data()) {
        return QObject::tr(
            "Choose a folder of images, volumes or texts, a table, NumPy arrays, or IDX or CIFAR "
            "files. "
            "Dropping one on the window works too.");
    }
    const Dataset& data = *analyzer.data();
    return QObject::tr("%1 for training and %2 for validation, each of shape %3.")
        .arg(qt(counted(data.size(Split::training), "sample")),
             qt(format_count(data.size(Split::validation))), shape_text(data.input_shape()));
}

QLayout* make_data_buttons(QWidget* page, Document& document, Analyzer& analyzer) {
    auto* row = new QGridLayout;
    const auto add = [&](const QString& text, const auto& action) {
        auto* button = new QPushButton(text);
        button->setMinimumWidth(1);
        QObject::connect(button, &QPushButton::clicked, page, action);
        row->addWidget(button, row->count() / 2, row->count() % 2);
        return button;
    };
    const auto use = [&document](const QString& path) {
        if (!path.isEmpty()) {
            set_setting(document, data_section(), "path", path.toStdString());
        }
    };
    add(QObject::tr("File…"),
        [=] { use(QFileDialog::getOpenFileName(page, QObject::tr("Choose a data file"))); });
    add(QObject::tr("Folder…"),
        [=] { use(QFileDialog::getExistingDirectory(page, QObject::tr("Choose a data folder"))); });
    auto* samples = new QMenu(page);
    for (const SampleData& sample : sample_data()) {
        samples->addAction(sample.title, page, [=] { use(qt(sample.path)); });
    }
    add(QObject::tr("Samples"), [] {})->setMenu(samples);
    add(QObject::tr("Reload"), [&analyzer] { analyzer.reload_data(); });
    return row;
}

}  // namespace

QWidget* make_data_page(Document& document, Analyzer& analyzer) {
    auto* page = new QWidget;
    QLabel* error = make_label(Tone::error);
    QLabel* summary = make_label(Tone::muted);
    error->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);  // a path does not wrap
    auto* layout = new QVBoxLayout(page);
    layout->addLayout(make_data_buttons(page, document, analyzer));
    layout->addWidget(error);
    layout->addWidget(summary);
    PropertyForm* form = make_form(document, data_section());
    layout->addWidget(form);
    layout->addStretch();
    QObject::connect(&analyzer, &Analyzer::updated, page, [=, &document, &analyzer] {
        // While other data loads, the fields stay where they are.
        if (!analyzer.is_loading()) {
            form->adapt_to({&document.model().data}, analyzer.data().get());
        }
        show_text(*error, qt(analyzer.data_error()));
        show_text(*summary, describe(analyzer));
    });
    return page;
}

QWidget* make_training_page(Document& document) {
    auto* page = new QWidget;
    QLabel* start = make_label(Tone::muted);
    start->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* forget = new QPushButton(QObject::tr("Start from the seed instead"));
    auto* layout = new QVBoxLayout(page);
    layout->setSpacing(4);
    layout->addWidget(make_form(document, training_section()));
    layout->addWidget(make_form(document, memory_section()));
    layout->addWidget(start);
    layout->addWidget(forget);
    QLabel* gpu = make_label(Tone::title, QObject::tr("On a GPU"));
    gpu->setContentsMargins(0, 8, 0, 0);
    layout->addWidget(gpu);
    layout->addWidget(make_form(document, gpu_section()));
    layout->addStretch();
    QObject::connect(forget, &QPushButton::clicked, &document,
                     [&document] { document.start_from({}); });
    QObject::connect(&document, &Document::changed, page, [=, &document] {
        const std::filesystem::path& file = document.model().weights.file;
        const QString weights =
            path_text(file.parent_path().filename() / file.filename()).replace("/", " / ");
        show_text(
            *start,
            weights.isEmpty()
                ? weights
                : QObject::tr("Train starts from the weights that still fit in %1").arg(weights));
        forget->setVisible(!weights.isEmpty());
    });
    return page;
}

}  // namespace tidemark::ui
