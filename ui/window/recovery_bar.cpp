#include "ui/window/recovery_bar.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "ui/document/autosave.h"
#include "ui/theme/labels.h"
#include "ui/window/file_actions.h"

namespace tidemark::ui {

QWidget* make_recovery_bar(Autosave& autosave, FileActions& files) {
    auto* bar = new QFrame;
    bar->setObjectName("recovery");
    QLabel* text = make_label();
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins(10, 4, 6, 4);
    layout->addWidget(text, 1);
    const auto offer_next = [=, &autosave] {
        const QString title = autosave.claim_orphan();
        text->setText(QObject::tr("Tidemark ended with unsaved changes to %1.").arg(title));
        if (title.isEmpty()) {
            bar->hide();
        }
    };
    const auto add_button = [&](const QString& name, const auto& action) {
        auto* button = new QPushButton(name);
        button->setObjectName(name);
        QObject::connect(button, &QPushButton::clicked, bar, action);
        layout->addWidget(button);
    };
    add_button(QObject::tr("Recover"), [=, &autosave, &files] {
        files.replace_document([&] { autosave.recover_orphan(); });
        offer_next();
    });
    add_button(QObject::tr("Discard"), [=, &autosave] {
        autosave.discard_orphan();
        offer_next();
    });
    add_button(QObject::tr("Later"), [=] { bar->hide(); });
    offer_next();
    return bar;
}

}  // namespace tidemark::ui
