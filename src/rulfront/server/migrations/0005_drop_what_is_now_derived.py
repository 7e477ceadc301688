from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("server", "0004_facts_of_earlier_jobs")]
    operations = [
        migrations.RemoveField(model_name="job", name="closed_by_data"),
        migrations.RemoveField(model_name="subscription", name="error"),
        # The queue that only repeated the table of work.
        migrations.RunSQL("DROP TABLE IF EXISTS django_tasks_database_dbtaskresult"),
    ]
