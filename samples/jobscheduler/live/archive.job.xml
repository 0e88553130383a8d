<job order="yes" stop_on_error="no">
    <params>
        <param name="target_file" value="d:\bookings\archive\[date:yyyy-MM-dd-HHmmss].csv"/>
        <param name="overwrite" value="false"/>
    </params>
    <script java_class="sos.scheduler.file.JobSchedulerRenameFile"/>
</job>
