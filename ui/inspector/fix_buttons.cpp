#include "ui/inspector/fix_buttons.h"

#include <QLayout>
#include <QPushButton>

#include "ui/document/analyzer.h"
#include "ui/document/selection_commands.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

void show_fix_buttons(QWidget& holder, Document& document, const Analyzer& analyzer,
                      const std::string& path) {
    for (QPushButton* old : holder.findChildren<QPushButton*>()) {
        old->hide();
        old->deleteLater();  // it may be what is calling
    }
    const std::vector<const Fix*> fixes = analyzer.fixes_in(path);
    for (std::size_t index = 0; index < fixes.size(); ++index) {
        auto* button = new QPushButton(qt(fixes[index]->title));
        button->setObjectName("offer");
        QObject::connect(button, &QPushButton::clicked, &document,
                         [&document, &analyzer, path, index] {
                             commands::apply(document, *analyzer.fixes_in(path).at(index));
                         });
        holder.layout()->addWidget(button);
    }
}

}  // namespace tidemark::ui
